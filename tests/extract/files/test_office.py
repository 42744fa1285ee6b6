from io import BytesIO
from zipfile import ZipFile

import pytest

from sluiceway.extract.content import Unreadable
from sluiceway.extract.read import read
from tests.extract.files.samples import PROSE, archive, docx, epub, odt, pptx, xlsx
from tests.support.reports import crawl, items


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


@pytest.mark.parametrize("sample", [docx, pptx, xlsx, odt, epub])
@pytest.mark.parametrize("damage", [lambda xml: xml.partition(b"Boulter")[0], lambda xml: xml.replace(b"Bou", b"< ")])
def test_bad_xml_in_a_sound_archive_fails_the_file_rather_than_losing_text(sample, damage):
    with ZipFile(BytesIO(sample())) as sound:
        body = archive({name: damage(sound.read(name)) for name in sound.namelist()})
    with pytest.raises(Unreadable, match=r"is damaged: in .*ml, .*line"):
        read(body, name="weirs")


def test_a_book_may_use_the_entities_of_html():
    assert read(epub("<p>Weirs &mdash; locks</p>"), name="book.epub").markdown == "Weirs — locks"


async def test_a_crawl_reads_a_document_that_is_served_as_an_archive(api, site):
    for path in ("/Weirs.DOCX", "/weirs.zip"):
        site.serve(path, docx(), content_type="application/zip")
    found = await items(api, site, await crawl(api, site.page("/", links=["/Weirs.DOCX", "/weirs.zip"])))
    assert (found["/Weirs.DOCX"].outcome, found["/weirs.zip"].outcome) == ("SAVED", "SKIPPED")
