import pytest

from sluiceway.extract.read import read


def markdown(html):
    return read(f"<main>{html}</main>".encode(), name="https://example.com/docs/", media_type="text/html").markdown


def test_headings_lists_emphasis_and_links_are_kept():
    html = """<h1>Weirs<a class="headerlink" href="#weirs">¶</a></h1><h2><a href="#kinds">Kinds</a></h2>
        <ol><li>A <b>broad </b>crest<ul><li>with a <a href="../gate" title="Gates">gate</a></ul>
        <li><em>Sharp</em></ol>"""
    assert markdown(html) == (
        "# Weirs\n\n## Kinds\n\n1. A **broad** crest\n   - with a [gate](https://example.com/gate)\n2. *Sharp*"
    )


def test_code_is_kept_exactly():
    code = "def f(a_b, *c):\n\n\n\treturn '&#160;\xa0' < `x`  \n```"
    escaped = code.replace("&", "&amp;").replace("<", "&lt;").replace("def", '<span class="comments">def</span>')
    assert markdown(f"<pre>{escaped}\n</pre>") == f"````\n{code}\n````"


@pytest.mark.parametrize(
    ("html", "language"),
    [
        ('<pre><code class="hljs language-c++">x</code></pre>', "c++"),
        ('<div class="highlight-python3 notranslate"><div class="highlight"><pre>x</pre></div></div>', "python3"),
        ('<pre data-language="TOML">x</pre>', "toml"),
        ('<pre class="brush: js">x</pre>', "js"),
        ('<div class="highlight-default"><pre>x</pre></div>', ""),
    ],
)
def test_a_code_block_has_the_language_that_the_page_gives(html, language):
    assert markdown(html) == f"```{language}\nx\n```"


@pytest.mark.parametrize(
    "html",
    [
        '<pre><span class="linenos">1</span>a\n<span class="linenos">2</span>b</pre>',
        '<table><tr><td class="linenos"><pre>1\n2</pre><td class="code"><pre>a\nb</pre></table>',
        "<pre><button>Copy</button><code><div>a</div><div>b</div></code></pre>",
        "<pre>a<br>b</pre>",
    ],
)
def test_what_highlighters_add_is_left_out_of_code(html):
    assert markdown(html) == "```\na\nb\n```"


def test_spanning_cells_leave_every_value_under_its_header():
    html = """<table><tr><th>Kind<th colspan="2">Size<tr><td rowspan="2">Weir<td><p>1</p><td><b>a|b</b>
        <tr><td>3<td class="actions"><a href="/edit">Edit</a></table>"""
    assert markdown(html).splitlines() == [
        "| Kind | Size |  |",
        "| --- | --- | --- |",
        r"| Weir | 1 | **a\|b** |",
        "|  | 3 |  |",
    ]


def test_rows_of_unequal_length_make_one_grid():
    assert markdown("<table><tr><th>a<tr><td>1<td>2<tr><td>3</table>") == "| a |  |\n| --- | --- |\n| 1 | 2 |\n| 3 |  |"


def test_empty_elements_leave_no_blank_lines_behind():
    assert markdown("<p>One.<p><b> </b><p>&emsp;<div><i></i></div><pre>a\n\n\n\nb</pre><p><b> </b><p><s>Two.</s>") == (
        "One.\n\n```\na\n\n\n\nb\n```\n\n~~Two.~~"
    )


def test_huge_spans_make_no_huge_table():
    assert len(markdown("<table>" + '<tr><td colspan="9999" rowspan="9999">a<td>b' * 200 + "</table>")) < 100_000


def test_a_table_that_lays_out_blocks_becomes_those_blocks():
    assert markdown("<table><tr><td><h2>Left</h2><p>One.<td><p>Two.</table>") == "## Left\n\nOne.\n\nTwo."


def test_words_stay_searchable():
    assert (
        markdown("<p>max_pages&nbsp;is&#160;con&shy;figured in __init__") == r"max_pages is configured in \_\_init\_\_"
    )


def test_emphasis_is_never_raw_html():
    assert markdown("<p>f(<em>x.</em>y) of <em>x</em>") == "f(*x.*y) of *x*"


def test_two_line_breaks_end_a_paragraph():
    assert markdown("One<br>two<br><br>Three") == "One  \ntwo\n\nThree"


def test_described_illustrations_are_kept_and_other_images_are_not():
    html = """<p>Text</p><figure><img src="weir.png" alt="A weir"></figure>
        <p><img src="dot.gif"><img src="data:image/png;base64,AAAA" alt="Inline">
        <a href="/"><img src="l.png" alt="Logo"></a>"""
    assert markdown(html) == "Text\n\n![A weir](https://example.com/docs/weir.png)"


def test_a_card_that_is_one_link_keeps_its_heading():
    assert markdown('<a href="/a"><h2>Locks</h2><p>How they work.</p></a>') == (
        "## [Locks](https://example.com/a)\n\nHow they work."
    )


def test_a_formula_appears_once_as_tex():
    html = """<p>So <span class="katex-mathml"><math><mi>x</mi><annotation encoding="application/x-tex">x^2</annotation>
        </math></span><span class="katex-html">x2</span>."""
    assert markdown(html) == "So `x^2`."
