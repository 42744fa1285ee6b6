import random

import pytest

from sluiceway.document import Document
from tests.support import Refused

GUIDE = """# Guide

Welcome to the guide.

## Install

Run the installer, then restart.

## Back up

Copy the data folder to another disk.
"""


async def test_a_hit_is_the_best_passage_of_a_document_with_its_heading(kb):
    await kb.fill(guide=GUIDE, plain="A disk with no heading.")
    guide, plain = await kb.search("copy to a disk")
    assert (guide.heading, guide.passage) == ("Back up", "## Back up\n\nCopy the data folder to another disk.")
    assert (plain.heading, plain.document.key) == (None, "plain")
    assert guide.score > plain.score > 0


async def test_a_snippet_shows_where_the_words_stand_together(kb):
    filler = "Nothing [much](https://example.com/a/b) here. " * 14
    await kb.fill(english=f"# Sea\n\nA walrus. {filler}The walrus\neats clams. {filler}")
    await kb.fill(chinese=f"{'这里没有内容。' * 60}海象吃蛤蜊。{'这里没有内容。' * 60}")
    await kb.fill(french=f"{'Le café déjà fermé. ' * 20}Le morse dîne. {'Le café déjà fermé. ' * 20}")
    for query, expected in {
        "walrus clams": "here. The walrus eats",
        "海象": "海象吃蛤蜊",
        "morse": "morse dîne",
    }.items():
        (hit,) = await kb.search(query)
        assert expected in hit.snippet
        assert hit.snippet[0] == hit.snippet[-1] == "…"
        assert len(hit.snippet) < 300


async def test_a_question_finds_pages_that_lack_some_of_its_words(kb):
    await kb.fill(keys="Rotating the signing key.", logs="Logs are rotated daily.", noise="How do I do it, and when?")
    assert await kb.found("How do I rotate my signing keys safely?") == ["keys", "logs"]


async def test_the_title_counts_for_more_and_is_enough(kb):
    await kb.save("titled", "They live on ice.", "Walruses")
    await kb.save("mentions", "They live near walruses.", "Ice")
    await kb.save("empty", "", "Narwhals")
    assert (await kb.found("walrus"), await kb.found("narwhal")) == (["titled", "mentions"], ["empty"])


async def test_quotes_require_a_phrase_and_a_minus_excludes(kb):
    await kb.fill(
        exact="The connection pool is full. To be or not to be.",
        apart="The pool has one connection. Not to be or to be.",
        across="# A connection\n\nOne connection\n\n# Pool\n\nA swim.",
    )
    for query, keys in [
        ('"connection pool"', {"exact"}),
        ("“connection pools” swim", {"exact"}),
        ('"to be or not to be"', {"exact"}),
        ('"to be or not to be" hamlet', {"exact"}),
        ('"connection pool" "one connection"', set()),
        ("pool -full", {"apart", "across"}),
        ("pool -full -swim", {"apart"}),
        ('pool -"one connection"', {"exact"}),
        ("pool --full", {"exact", "apart", "across"}),
        ("pool-full", {"exact", "apart", "across"}),
        ("-pool", set()),
    ]:
        assert set(await kb.found(query)) == keys, query


async def test_quotes_and_exclusions_look_at_the_whole_of_a_long_document(kb):
    filler = "\n\n".join(f"Paragraph number {number} says little." for number in range(3000))
    await kb.fill(long=f"A grey walrus.\n\n{filler}\n\n## End\n\nA white narwhal.")
    assert await kb.found('"grey walrus" "white narwhal"') == ["long"]
    assert await kb.found('"number 2718 says"') == ["long"]
    assert await kb.found("walrus -narwhal") == []
    (hit,) = await kb.search("narwhal")
    assert (hit.heading, hit.passage) == ("End", "## End\n\nA white narwhal.")


async def test_a_hit_for_a_phrase_shows_the_passage_that_has_it(kb):
    chapters = [f"# Grey or a walrus\n\n{'Grey seas, and the walrus in them. ' * 40}"] * 60
    chapters.insert(45, "# Sighting\n\nOn the ninth day we saw a grey walrus, far away on the ice.")
    await kb.fill(book="\n\n".join(chapters))
    assert [hit.heading for hit in await kb.search('"grey walrus"')] == ["Sighting"]


async def test_identifiers_are_found_by_their_parts_and_best_when_whole(kb):
    await kb.fill(
        join="Call `os.path.join` on both.",
        loose="Join the path, on any os.",
        names=r"An OrderedDict, `asyncio.gather()` and max\_workers, in C++.",
        plain="Written in C. See [the guide](https://example.com/hidden).",
    )
    assert await kb.found("os.path.join") == ["join", "loose"]
    for query in "gather", "asyncio.gather", "ordereddict", "ordered dict", "max_workers", "workers", "c++":
        assert await kb.found(query) == ["names"], query
    assert await kb.found("hidden") == []


async def test_a_phrase_matches_the_parts_of_one_name_and_not_of_two(kb):
    await kb.fill(names="Give a TimeZone, a DataFrame and a walrus.")
    assert await kb.found('"time zone"') == await kb.found('"data frame"') == ["names"]
    for phrase in '"zone data"', '"zone a data"', '"walrus time"':
        assert await kb.found(phrase) == [], phrase
    assert await kb.found('walrus -"zone data"') == ["names"]


async def test_other_languages_are_found(kb):
    await kb.fill(
        french="Le café de l'été",
        german="Die große Straße",
        russian="Новые настройки сервера",
        greek="Καλημέρα κόσμε",
        arabic="اللُّغَة العربية",
        hindi="हिन्दी भाषा सीखें।",
        chinese="我的猫喜欢全文搜索引擎",
        japanese="東京タワーでPythonを学ぶ",
        kyoto="京都の寺",
        korean="서울에서 만나요",
        thai="ฉันชอบกินข้าวผัด",
    )
    for key, queries in {
        "french": ["CAFE", "été", "cafe\u0301"],
        "german": ["strasse"],
        "russian": ["настройка", '"новый настройка"'],
        "greek": ["καλημερα"],
        "arabic": ["اللغة"],
        "hindi": ["भाषा", "सीखें"],
        "chinese": ["搜索", "猫", "什么是搜索引擎？", '"全文搜索"'],
        "japanese": ["東京", "ﾀﾜｰ", "python"],
        "korean": ["서울"],
        "thai": ["ข้าว"],
    }.items():
        for query in queries:
            assert await kb.found(query) == [key], query
    assert await kb.found('"搜索全文"') == []


async def test_no_text_is_an_error(kb):
    await kb.fill(page="A walrus, 1e5x and ﷺ.")
    signs = ["", " ", '"', '""', "-", '-"', "\0", "'", "\\", "&|!():*<->", "%s :a $1", "😀", "\u0301", "и"]
    for sign in signs:
        assert await kb.found(sign) == [], sign
        assert await kb.found(f"walrus {sign}") == ["page"], sign
    many = " ".join(f"w{number}" for number in range(5000))
    for long in "x" * 100_000, many, f'"{many[:900]}"', many.replace(" ", " -"), '"b" ' * 300, f'"{"ﷺ㌀" * 490}"':
        assert await kb.found(long) == []
    assert await kb.found("1e5x") == await kb.found('"walrus') == ["page"]


@pytest.mark.parametrize("limit", [0, 201])
async def test_the_limit_has_bounds(kb, limit):
    with pytest.raises(Refused) as refusal:
        await kb.search("walrus", limit=limit)
    assert list(refusal.value.fields) == ["limit"]


async def test_another_workspace_changes_neither_hits_nor_scores(kb, other_kb):
    await kb.fill(one="A walrus on ice.", two="Ice and more ice.")
    before = await kb.search("walrus ice")
    await other_kb.save_all([Document(str(number), "Walrus", "A walrus. " * number) for number in range(30)])
    assert await kb.search("walrus ice") == before


async def test_a_document_of_more_than_a_megabyte_is_found_to_its_end(kb):
    noise = random.Random(1).randbytes(600_000).hex(" ", 8)
    await kb.save("huge", f"{noise} {'x' * 5000} {'字' * 5000} walrus", title="long " * 20_000)
    (hit,) = await kb.search("walrus")
    assert hit.passage.endswith("walrus")


async def test_among_many_that_match_the_best_and_the_rare_are_found(kb):
    await kb.save_all([Document(str(number), "", f"Ice and a walrus, note{number}.") for number in range(600)])
    await kb.save("about", "The walrus is a large walrus.", "Walrus")
    await kb.save("tagged", "Far from the ice there was once a walrus.", tags=("rare",))
    await kb.save("phrase", "Far from here there was once some walrus ice.")

    common = await kb.found("walrus")
    assert (common[0], len(common)) == ("about", 10)
    assert (await kb.found("ice walrus note417"))[0] == "417"
    assert await kb.found("walrus", tag="rare") == ["tagged"]
    assert await kb.found('"walrus ice"') == ["phrase"]
    assert await kb.found('"walrus ice" -far') == await kb.found('"walrus ice"', tag="rare") == []
    assert await kb.found('"a walrus"', tag="rare") == ["tagged"]
    assert await kb.found('"a walrus" "once a"') == ["tagged"]


async def test_a_document_with_several_good_passages_comes_before_one_with_a_slightly_better_one(kb):
    sections = "\n\n".join(f"# Part{number}\n\nThe walrus dives for clams here." for number in range(3))
    await kb.fill(once="# Part\n\nThe walrus dives for clams.", often=sections)
    assert (await kb.passages("walrus"))[0].passage.document.key == "once"
    assert await kb.found("walrus") == ["often", "once"]


async def test_a_crawled_page_is_found(api, kb, site):
    url = site.page("/", "The walrus eats clams, which it finds with its whiskers.", title="Diet")
    await api.run((await api.pipeline(url)).id)
    (hit,) = await kb.search("what do walruses eat?")
    assert (hit.document.key, hit.heading) == (url, "Diet")


async def test_a_version_number_is_found_as_a_whole(kb):
    await kb.fill(wanted="Released in v2.10.1 today.", other="Released in 2.1.10 today.")
    assert await kb.found("2.10.1") == await kb.found("v2.10.1") == ["wanted", "other"]
    assert await kb.found('"2.10.1"') == ["wanted"]


async def test_a_file_is_found_by_its_name(kb):
    await kb.save("reports/Quarterly_Forecast-2027.md", "All is well.", "Numbers")
    await kb.save("https://a.test/Annual%20Budget.pdf?page=2", "All is well.", "Numbers")
    assert await kb.found("forecast") == await kb.found("Quarterly_Forecast-2027.md")
    assert await kb.found("forecast") == ["reports/Quarterly_Forecast-2027.md"]
    assert await kb.found("annual") == ["https://a.test/Annual%20Budget.pdf?page=2"]


async def test_each_language_has_its_own_forms_and_stop_words(kb):
    await kb.fill(
        german="Die Häuser der Stadt sind alt, und Herr Müller liest die Datenschutzerklärung.",
        spanish="La información de los niños está en las canciones que cantaban.",
        french="Les chevaux sont dans la prairie et ils ne mangeaient pas.",
        english="The disk will die, and the car with it.",
        bare="Urheberrechtsverletzung",
    )
    for key, queries in {
        "german": ["Haus", "mueller", "muller", "Datenschutz", "Erklärung", "Wo ist die Stadt?", "Stadthäuser"],
        "spanish": ["informacion", "canción", "cantar"],
        "french": ["cheval", "manger"],
        "english": ["what if it should die on me?"],
        "bare": ["Urheberrecht"],
    }.items():
        for query in queries:
            assert await kb.found(query) == [key], query


async def test_a_commoner_word_does_not_hide_the_one_that_lost_a_letter(kb):
    await kb.fill(one="Depending on the day.", two="Depending on you.", up="Sort by name.", down="Sort, descending.")
    assert (await kb.found("sort decending"))[0] == "down"


async def test_a_word_that_nothing_has_is_corrected_but_not_in_quotes(kb):
    await kb.fill(vacuum="Postgres needs a VACUUM.", other="An occurrence of a trial.", trail="A trail.")
    for query in "postgress vaccum", "vacuumm", "avcuum", "vacum":
        assert await kb.found(query) == ["vacuum"], query
    assert await kb.found("ocurrance") == await kb.found("trial") == ["other"]
    assert await kb.found('"vaccum"') == await kb.found("xylophone") == []
    assert await kb.found("postgres -vaccum") == ["vacuum"]
