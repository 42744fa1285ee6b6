from sluiceway.extract.read import read
from tests.extract.files.samples import PROSE, docx, epub


def test_a_stated_title_comes_before_the_heading():
    assert read(docx(title=" Weir\n survey "), name="weirs.docx").title == "Weir survey"


def test_a_book_keeps_its_outer_links_and_its_code_but_not_its_bookmarks():
    body = """<p>See <a href="#end">the end</a> or <a href="https://example.com/">the site</a>.</p>
        <pre>[a](#b)&lt;br></pre><p id="end">The end.</p>"""
    content = read(epub(body), name="book.epub")
    assert content.markdown == "See the end or [the site](https://example.com/).\n\n```\n[a](#b)<br>\n```\n\nThe end."
    assert (content.title, content.metadata) == ("book.epub", {"language": "en"})


def test_a_book_with_only_its_fonts_encrypted_is_read():
    book = epub(extra={"META-INF/encryption.xml": '<CipherReference URI="fonts/serif.otf"/>'})
    assert PROSE in read(book, name="book.epub").markdown
