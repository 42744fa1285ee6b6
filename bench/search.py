"""How good search is, through GraphQL, beside bm25s where that is installed.

    uv run --with bm25s --with pystemmer python -m bench.search [DATA_FOLDER] [--only SET ...]

DATA_FOLDER holds the Cranfield collection (Cyril Cleverdon and colleagues), the questions of Chroma's chunking
evaluation (Brandon Smith and Anton Troynikov) and XQuAD (Mikel Artetxe, Sebastian Ruder and Dani Yogatama).
Weights are chosen on the tuning sets, and on every other question of the rest. The others are held out, and have
a column of their own.
The questions to Debian's manuals are in questions/. Embedding all this takes a quarter of an hour of two cores.
"""

import argparse
import asyncio
import math
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

from bench.corpora import embedded, fill, read_set, search
from bench.manuals import unpacked
from bench.setup import CACHE
from bench.stack import Stack, open_stack
from sluiceway.document import Document
from sluiceway.extract.read import read
from sluiceway.infra.settings import DEFAULT_EMBEDDING_MODEL

MODES = ("WORDS", "MEANING", "HYBRID")
STEMMERS = {"en": "english", "de": "german", "es": "spanish"}
# What an assistant is given of the best passages, in characters.
BUDGET = 6000
# Debian's package of each, and where that has the pages.
MANUALS = {
    "python": ("python3.11-doc", "python3.11/html"),
    "git": ("git-doc", "git-doc"),
    "postgresql": ("postgresql-doc-15", "postgresql-doc-15/html"),
}
SETS = ("cranfield", "passages", "xquad", *MANUALS)
QUESTIONS = Path(__file__).with_name("questions")

# The manuals answer none of these.
ABOUT_NOTHING = (
    *("how to prune apple trees", "best hotels in Lisbon for families", "medieval castle architecture", "giraffe"),
    *("recipe for chocolate cake", "who won the football world cup in 1998", "how long should I boil an egg"),
    *("my cat keeps scratching the sofa", "symptoms of scarlet fever in toddlers", "xqzvbn", "kjhsdf lkjwer"),
    *("lyrics of a famous opera aria", "cheapest flights to Rome in May", "how do volcanoes form", "mortgage rates"),
    *("stretches for lower back pain", "why do leaves turn red in autumn", "ERR_47113", "lasagne", "wedding dress"),
    *("how to get red wine out of a carpet", "what do penguins eat", "when should I plant tulip bulbs", "saxophone"),
    *("is coffee bad for your heart", "the fall of the Roman empire", "how to change a flat bicycle tyre"),
    *("who painted the Mona Lisa", "best way to train a puppy", "side effects of ibuprofen", "knitting a wool scarf"),
    *("how far away is the moon", "rules of cricket for beginners", "why is my sourdough bread so dense"),
    *("renew my passport", "signs of a failing car battery", "weather in Oslo tomorrow", "birthday gift for my mother"),
    *("how much tax do I pay on an inheritance", "fix a dripping kitchen tap"),
)
# As if the workers had come this far, and would not go on.
_UNEMBED = """
    UPDATE vectors SET number = NULL, signs = NULL, vector = NULL, due_at = 'infinity'
    FROM vector_logs WHERE id = log_id AND workspace_id = $1 AND number > head * CAST($2 AS float)
"""
_PASSAGES = """query($id: ID!, $query: String!, $mode: SearchMode!) { workspace(id: $id) {
    searchPassages(query: $query, mode: $mode, limit: 50) { passage { start end document { key } } }
} }"""

# A document's key, and a range of its characters.
Span = tuple[str, int, int]


def ndcg(found: Sequence[object], relevant: Iterable[object]) -> float:
    wanted = set(map(str, relevant))
    gain = sum(1 / math.log2(place + 2) for place, id in enumerate(found[:10]) if str(id) in wanted)
    return gain / sum(1 / math.log2(place + 2) for place in range(min(10, len(wanted))))


def recall(found: Iterable[Span], question: Any) -> float:
    """The share of the answer's characters that lie within the budget."""
    answer = {offset for start, end in question["spans"] for offset in range(start, end)}
    missing, left = set(answer), BUDGET
    for key, start, end in found:
        if key == question["document"]:
            missing.difference_update(range(start, min(end, start + left)))
        if (left := left - (end - start)) <= 0:
            break
    return 1 - len(missing) / len(answer)


def bm25s_best(texts: list[str], questions: list[Any], language: str) -> list[list[int]]:
    import bm25s
    import Stemmer

    def tokenize(texts: list[str]) -> Any:
        stemmer = Stemmer.Stemmer(STEMMERS[language])
        return bm25s.tokenize(texts, stopwords=language, stemmer=stemmer, show_progress=False)

    index = bm25s.BM25()
    index.index(tokenize(texts), show_progress=False)
    return index.retrieve(tokenize([each["text"] for each in questions]), k=10, show_progress=False)[0].tolist()


def report(measure: str, by: str, scores: Sequence[float]) -> None:
    held_out = "" if "tuning" in measure else f"{fmean(scores[1::2]):10.3f}"
    print(f"{measure:32}{by.lower():24}{fmean(scores):8.3f}{held_out}", flush=True)


async def ready(stack: Stack, documents: Iterable[Document]) -> str:
    workspace_id = await fill(stack, documents)
    await embedded(stack, workspace_id)
    return workspace_id


async def partly_embedded(stack: Stack, workspace_id: str) -> AsyncIterator[str]:
    for share in 0.5, 0.1:
        await stack.database.execute(_UNEMBED, workspace_id, share)
        yield f"hybrid, {share:.0%} embedded"


async def rank_documents(stack: Stack, measure: str, collection: Any, language: str) -> None:
    documents = [Document(str(each["id"]), each.get("title", ""), each["text"]) for each in collection["documents"]]
    workspace_id, questions = await ready(stack, documents), collection["queries"]
    relevant = [question["relevant"] for question in questions]

    async def scores(mode: str) -> list[float]:
        hits = [await search(stack, workspace_id, each["text"], mode, "document { key }") for each in questions]
        return list(map(ndcg, ([hit["document"]["key"] for hit in own] for own in hits), relevant))

    for mode in MODES:
        report(measure, mode, await scores(mode))
    if language == "en":
        async for label in partly_embedded(stack, workspace_id):
            report(measure, label, await scores("HYBRID"))
    if language in STEMMERS and find_spec("bm25s"):
        best = bm25s_best([f"{each.title} {each.markdown}" for each in documents], questions, language)
        report(measure, "bm25s", list(map(ndcg, ([documents[place].key for place in own] for own in best), relevant)))


async def rank_passages(stack: Stack, measure: str, collection: Any) -> None:
    texts, questions = collection["documents"], collection["queries"]
    workspace_id = await ready(stack, (Document(key, "", text) for key, text in texts.items()))
    for mode in MODES:
        scores = []
        for question in questions:
            hits = (await stack.api(_PASSAGES, id=workspace_id, query=question["text"], mode=mode))["searchPassages"]
            passages = (hit["passage"] for hit in hits)
            scores.append(
                recall(((each["document"]["key"], each["start"], each["end"]) for each in passages), question)
            )
        report(measure, mode, scores)
    if find_spec("bm25s"):
        pieces = [(key, start, start + 1200) for key, text in texts.items() for start in range(0, len(text), 1200)]
        best = bm25s_best([texts[key][start:end] for key, start, end in pieces], questions, "en")
        report(measure, "bm25s", list(map(recall, ([pieces[place] for place in own] for own in best), questions)))


def manual_pages(name: str) -> Iterator[Document]:
    package, folder = MANUALS[name]
    root = unpacked(package, CACHE) / "usr/share/doc" / folder
    for path in sorted(each for each in root.rglob("*.html") if not each.is_symlink()):
        page = read(path.read_bytes(), name=path.name, media_type="text/html")
        if not page.skip_reason:
            yield Document(str(path.relative_to(root)), page.title, page.markdown, places=page.places)


def read_questions(file: Path) -> list[tuple[str, set[str]]]:
    """Each with the keys of the pages that answer it."""
    lines = (line.split(" | ") for line in file.read_text().splitlines() if not line.startswith("#"))
    return [(question, {f"{page}.html" for page in pages.split()}) for question, pages in lines]


async def ask_manual(stack: Stack, name: str) -> None:
    sets = {file.stem: read_questions(file) for file in sorted(QUESTIONS.glob(f"{name}*.txt"))}
    workspace_id = await ready(stack, manual_pages(name))

    async def top_five(query: str, mode: str) -> set[str]:
        hits = await search(stack, workspace_id, query, mode, "document { key }")
        return {hit["document"]["key"] for hit in hits[:5]}

    async def ask_all(mode: str, label: str) -> None:
        for measure, questions in sets.items():
            right = [bool(await top_five(question, mode) & pages) for question, pages in questions]
            report(f"{measure}, top five", label, right)

    for mode in MODES:
        await ask_all(mode, mode)
        report("about nothing, no hits", mode, [not await top_five(query, mode) for query in ABOUT_NOTHING])
    async for label in partly_embedded(stack, workspace_id):
        await ask_all("HYBRID", label)


async def measure(data: Path, sets: Sequence[str]) -> None:
    print(f"{'':56}{'all':>8}{'held out':>10}")
    async with open_stack(DEFAULT_EMBEDDING_MODEL) as stack:
        if "cranfield" in sets:
            await rank_documents(stack, "Cranfield, nDCG@10", read_set(data / "cranfield.json.gz"), "en")
        if "passages" in sets:
            await rank_passages(stack, "passage questions, recall", read_set(data / "passage-questions.json.gz"))
        if "xquad" in sets:
            for language, collection in read_set(data / "xquad.json.gz").items():
                await rank_documents(stack, f"XQuAD {language}, nDCG@10", collection, language)
        for name in MANUALS:
            if name in sets:
                await ask_manual(stack, name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", nargs="+", choices=SETS, default=SETS)
    arguments = parser.parse_args()
    asyncio.run(measure(arguments.data, arguments.only))
