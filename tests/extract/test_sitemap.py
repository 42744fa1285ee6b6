import gzip
import random
from xml.sax.saxutils import escape

import pytest

from sluiceway.extract import sitemap
from sluiceway.extract.content import Index, Unreadable, Unsupported
from sluiceway.extract.read import read

URL = "https://example.com/map"
ONE_PAGE = b"<urlset><url><loc>https://example.com/a</loc></url></urlset>"


def generated_sitemap(rng):
    """A sitemap written in one of the ways that generators do, and what it lists."""
    root, entry, kind = rng.choice([("urlset", "url", "sitemap"), ("sitemapindex", "sitemap", "sitemap index")])
    prefix, xmlns = rng.choice([("", "xmlns"), ("s:", "xmlns:s")])
    urls = [
        f"https://example.com/{rng.choice(['a', 'é', '?b=1&c='])}{rng.randrange(4)}" for _ in range(rng.randrange(8))
    ]
    xml = rng.choice(["", '<?xml version="1.0"?>', '<?xml version="1.0"?>\n<?xml-stylesheet href="a"?><!-- <b> -->'])
    xml += f'<{prefix}{root} {xmlns}="http://www.sitemaps.org/schemas/sitemap/0.9">'
    for url in urls:
        location = rng.choice([escape(url), f"<![CDATA[{url}]]>", f"\r\n  {escape(url)}\r\n"])
        parts = [
            f"<{prefix}loc>{location}</{prefix}loc>",
            f"<{prefix}lastmod>2026-01-01</{prefix}lastmod>",
            "<image:image><image:loc>https://example.com/i.png</image:loc></image:image>",
        ]
        rng.shuffle(parts)
        xml += f"<{prefix}{entry}>{''.join(parts)}</{prefix}{entry}>"
    xml += f"</{prefix}{root}>"
    body = rng.choice([xml.encode(), b"\n" + xml.encode(), xml.encode("utf-8-sig"), xml.encode("utf-16")])
    return rng.choice([body, gzip.compress(body, mtime=0)]), Index(kind, tuple(dict.fromkeys(urls)))


@pytest.mark.parametrize("seed", range(20))
def test_a_sitemap_is_read_whole_or_fails_wherever_it_is_cut(seed):
    body, expected = generated_sitemap(random.Random(seed))
    assert read(body, name=URL) == expected
    for length in range(len(body)):
        with pytest.raises(Unreadable) as failure:
            read(body[:length], name=URL, media_type="application/gzip" if body[0] == 0x1F else "text/xml")
        # A skipped sitemap would not protect the pages behind it.
        assert not isinstance(failure.value, Unsupported), length


@pytest.mark.parametrize("media_type", [None, "text/html", "text/plain", "application/octet-stream"])
def test_the_content_tells_a_sitemap_whatever_its_type(media_type):
    assert read(ONE_PAGE, name=URL, media_type=media_type) == Index("sitemap", ("https://example.com/a",))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<urlset><url><loc>https://example.com/?a&b</loc></url></urlset>", "malformed"),
        (b"<urlset><url><loc> </loc></url></urlset>", "entry 1 of the sitemap has no valid address"),
        (b"<urlset><url><loc>/a</loc></url><url><loc>http://[</loc></url></urlset>", "entry 2"),
        (b"<urlset><loc>/a</loc></urlset>", "misplaced <loc>"),
        (b"<urlset><url><loc>/a</loc><loc>/b</loc></url></urlset>", "misplaced <loc>"),
        (b"<urlset><url><loc>/a</loc><url><loc>/b</loc></url></url></urlset>", "misplaced <url>"),
        (b"<urlset><sitemap><loc>/a</loc></sitemap></urlset>", "misplaced <sitemap>"),
        (b'<!DOCTYPE urlset [<!ENTITY a "b">]><urlset><url><loc>/&a;</loc></url></urlset>', "entities"),
        (b'<?xml version="1.0" encoding="nothing"?><urlset/>', "malformed"),
        (b"<html><body>Down for maintenance</body></html>", "not a sitemap"),
        (b"", "cut short"),
    ],
)
def test_a_doubtful_sitemap_fails_with_its_cause(body, cause):
    with pytest.raises(Unreadable, match=cause) as failure:
        read(body, name="https://example.com/sitemap.xml")
    assert not isinstance(failure.value, Unsupported)


def test_unpacking_stops_at_the_limit():
    body = gzip.compress(b"<urlset>" + b" " * sitemap.MAX_BYTES + b"</urlset>", compresslevel=1)
    with pytest.raises(Unreadable, match="more than 50 MiB"):
        read(body, name=URL)


def test_another_gzip_file_is_unsupported():
    with pytest.raises(Unsupported, match="holds no sitemap"):
        read(gzip.compress(b"\0" * 1000), name="https://example.com/source.tar.gz", media_type="application/gzip")
