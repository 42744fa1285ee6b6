"""Search by meaning. Most of these use a service whose answers are known. The last use the default model."""

import asyncio
import os
import shutil
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime
from uuid import UUID

import psutil
import pytest
from aiohttp import web

from server.backup.restoring import restore
from server.backup.saving import back_up
from server.doctor import examine
from sluiceway.document import Document
from sluiceway.errors import SetupError
from sluiceway.infra.db.sql import Sql
from sluiceway.infra.services import open_services
from sluiceway.infra.settings import DEFAULT_EMBEDDING_MODEL, load_settings
from sluiceway.knowledge import writer
from sluiceway.knowledge.embedding import backlog, embedder, files, vectors
from sluiceway.knowledge.embedding.embedder import Embedder
from sluiceway.knowledge.embedding.model import Model
from sluiceway.knowledge.search import query_model
from tests.knowledge.conftest import SEARCH, KnowledgeBase
from tests.support import eventually
from tests.support.embeddings import PATH, EmbeddingsService
from tests.support.processes import command
from tests.support.site import open_site
from tests.support.stack import open_stack

STATE = "query ($id: ID!) { workspace(id: $id) { searchIndex { model problem passages embedded } } }"


async def new_kb(stack):
    api = await stack.sign_in()
    return KnowledgeBase(stack, api, (await api.pipeline()).id)


async def state(kb):
    return (await kb.api(STATE, id=kb.api.workspace_id)).searchIndex


@asynccontextmanager
async def embedding(stack, idle_seconds=60, **changes):
    """A worker's part, in this process."""
    async with open_services(stack.settings.model_copy(update=changes)) as services:
        model = Model.of(services.settings)
        async with aclosing(Embedder(services, model, idle_seconds)) as worker:

            async def drain():
                await worker.attend()
                while owed := await services.read(backlog.logs_with_work, model.id):
                    await asyncio.create_task(worker.embed_batch(owed[0]))
                    if await stack.sql("SELECT FROM embedding_models WHERE problem IS NOT NULL"):
                        break

            yield drain


async def embed(stack, **changes):
    async with embedding(stack, **changes) as drain:
        await drain()


@pytest.fixture(scope="module")
async def installation(servers):
    async with open_site() as site:
        service = EmbeddingsService(site)
        async with open_stack(servers, **service.settings) as stack:
            yield stack, site


@pytest.fixture
async def service(installation, monkeypatch):
    monkeypatch.setattr(query_model, "RETRY_SECONDS", 0)
    monkeypatch.setattr(embedder, "_MAX_PAUSE_SECONDS", 0.001)
    await installation[0].sql("DELETE FROM embedding_models")
    await installation[0].sql("DELETE FROM documents")
    return EmbeddingsService(installation[1])


@pytest.fixture
async def kb(installation, service):
    return await new_kb(installation[0])


async def count_vectors(kb):
    return (await kb.stack.sql("SELECT count(*) FROM vectors"))[0][0]


async def test_other_words_for_the_same_are_found_once_embedded(kb):
    await kb.fill(garage="car repair", kennel="dog food", later="weather report")
    assert await state(kb) == {"model": "first", "problem": None, "passages": 3, "embedded": 0}
    assert (await kb.found("mend automobile"), await kb.found("dog")) == ([], ["kennel"])
    await embed(kb.stack)
    assert (await state(kb)).embedded == 3
    found = [await kb.found("mend automobile", mode=mode) for mode in ("HYBRID", "MEANING", "WORDS")]
    assert found == [["garage"], ["garage"], []]
    assert await kb.found("saxophone lessons") == await kb.found("saxophone lessons", mode="MEANING") == []

    await kb.fill(later="vehicle fix")
    assert (await state(kb)).embedded == 2
    assert (await kb.found("vehicle fix"))[0] == "later"
    await embed(kb.stack)
    assert set(await kb.found("mend automobile")) == {"garage", "later"}


@pytest.mark.parametrize("mode", ["HYBRID", "MEANING"])
async def test_quotes_exclusions_and_removal_bind(kb, mode):
    *_, removed = await kb.fill(red="red car repair", blue="blue car repair", gone="car repair")
    await embed(kb.stack)
    await kb.stack.services.write(writer.remove, [UUID(removed)])
    assert await kb.found("mend automobile -red", mode=mode) == ["blue"]
    assert await kb.found('mend "red car"', mode=mode) == ["red"]
    assert await kb.found('mend "automobile"', mode=mode) == []
    await kb.fill(waiting="a red car")
    assert set(await kb.found('mend "red car"', mode=mode)) == ({"red", "waiting"} if mode == "HYBRID" else {"red"})


async def test_filters_apply_before_the_nearest_are_chosen(kb):
    crowd = [Document(str(n), "", f"car repair item{n}", ("odd",) * (n % 2)) for n in range(700)]
    await kb.save_all([*crowd, Document("rare", "", "car repair on a rainy day", ("rare",))])
    await embed(kb.stack)
    assert await kb.found("mend automobile", tag="rare") == ["rare"]
    odd = await kb.found("mend automobile", tag="odd", limit=200, mode="MEANING")
    assert len(odd) == 200
    assert all(int(key) % 2 for key in odd)
    assert (await kb.found("mend automobile item123", mode="MEANING"))[0] == "123"


@pytest.mark.parametrize("delete", [writer.remove, writer.erase])
async def test_deleted_documents_crowd_out_no_others(kb, delete):
    ids = await kb.save_all([Document(str(n), "", f"car repair item{n}") for n in range(600)])
    await kb.fill(left="car repair on a rainy day")
    await embed(kb.stack)
    await kb.found("mend automobile")
    await kb.stack.services.write(delete, list(map(UUID, ids)))
    await embed(kb.stack)
    assert await kb.found("mend automobile") == ["left"]


async def test_of_two_equal_passages_the_one_whose_document_is_on_the_subject_comes_first(kb):
    steps = "\n\n# Steps\n\nrepair it"
    await kb.fill(**{f"kennel{n}": "dog food" + steps for n in range(5)}, garage="car wash and wax" + steps)
    await embed(kb.stack)
    hits = await kb.passages("mend automobile", mode="HYBRID")
    assert next(hit.passage.document.key for hit in hits if hit.passage.headings) == "garage"


async def test_one_passage_with_the_very_words_leaves_the_next_places_to_meaning(kb):
    others = {f"other{n}": f"note{n} on item{n}" for n in range(100)}
    words = ("mend", "automobile", "gearbox", "cheaply")
    stray = {f"stray{n}": f"{words[n % 4]} sock{n} shoe{n}" for n in range(12)}
    await kb.fill(**others, **stray, exact="mend automobile gearbox cheaply", same="repair car")
    await embed(kb.stack)
    assert (await kb.found("mend automobile gearbox cheaply"))[:2] == ["exact", "same"]


async def test_one_long_document_with_the_word_brings_up_no_unrelated_ones(kb):
    def filler(name):
        return " ".join(f"{name}x{number}" for number in range(70))

    parts = "\n\n".join(f"# Part\n\nwalrus {filler(f'p{n}')}" for n in range(130))
    await kb.fill(long=parts, **{f"other{n}": filler(f"o{n}") for n in range(200)})
    await embed(kb.stack)
    assert await kb.found("walrus") == ["long"]


async def test_a_paragraph_comes_before_a_few_words_that_are_only_a_little_nearer(kb):
    await kb.fill(title="car repair", paragraph="car repair " * 50 + "garage " * 20)
    await embed(kb.stack)
    assert await kb.found("mend automobile") == ["paragraph", "title"]


@pytest.mark.parametrize(
    ("name", "prefix", "query", "embedded"),
    [
        (DEFAULT_EMBEDDING_MODEL, "", "delete a whole folder", "how to delete a whole folder"),
        (DEFAULT_EMBEDDING_MODEL, "", "Why is it slow", "Why is it slow"),
        (DEFAULT_EMBEDDING_MODEL, "", "can I delete it", "can I delete it"),
        (DEFAULT_EMBEDDING_MODEL, "", "do backups have it?", "do backups have it?"),
        (DEFAULT_EMBEDDING_MODEL, "", "refund policy", "refund policy"),
        (DEFAULT_EMBEDDING_MODEL, "query: ", "delete a whole folder", "query: delete a whole folder"),
        ("owner/other", "", "delete a whole folder", "delete a whole folder"),
    ],
)
def test_the_default_model_is_given_a_task_as_a_question(name, prefix, query, embedded):
    assert Model(name, False, prefix, "").query_to_embed(query) == embedded


async def test_a_stray_word_of_a_question_about_something_else_is_no_hit(kb):
    others = {word: " ".join(f"{word[0]}{n}" for n in range(200)) + f" {word}" for word in ("lower", "back", "pain")}
    await kb.fill(**others)
    await embed(kb.stack)
    assert (await kb.found("lower back pain"), await kb.found("pain")) == ([], ["pain"])


async def test_vectors_are_read_by_index_however_few_there_were_when_that_was_planned(kb):
    await kb.fill(garage="car repair")
    await embed(kb.stack)
    await kb.stack.sql("ANALYZE vectors")
    [(key,)] = await kb.stack.sql("SELECT text_key FROM vectors")
    scans = Sql("SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname = 'vectors'")

    async def read(tx):
        log = await vectors.find_log(tx, UUID(kb.api.workspace_id), Model.of(kb.stack.settings).id)
        before = await tx.db.value(scans, {})
        return list(await vectors.read(tx, log, [key, key + 1])), await tx.db.value(scans, {}) - before

    assert await kb.stack.services.write(read) == ([key], 0)


async def test_another_workspace_is_never_found(kb):
    other = await new_kb(kb.stack)
    await other.fill(theirs="car repair")
    await kb.fill(ours="dog food")
    await embed(kb.stack)
    assert (await kb.found("mend automobile"), await other.found("mend automobile")) == ([], ["theirs"])


async def test_a_text_is_embedded_once_and_its_vector_goes_with_its_last_passage(kb, service):
    page = "\n\n".join(f"## Part {n}\n\nParagraph number {n} of a long page." for n in range(20))
    first, second = await kb.fill(first=page, second=page)
    await asyncio.gather(embed(kb.stack), embed(kb.stack))
    assert len(service.texts) == 20
    await kb.fill(first=page.replace("number 7 ", "number seven "))
    await kb.stack.services.write(writer.remove, [UUID(second)])
    await embed(kb.stack)
    await kb.stack.services.write(writer.restore, [UUID(second)])
    await embed(kb.stack)
    assert len(service.texts) == await count_vectors(kb) == 21

    await kb.stack.services.write(writer.erase, [UUID(first)])
    await embed(kb.stack)
    assert (len(service.texts), await count_vectors(kb)) == (21, 20)
    await kb.stack.services.write(writer.erase, [UUID(second)])
    await embedder.tidy_without_model(kb.stack.services)
    assert await count_vectors(kb) == 0


async def test_a_new_model_fills_in_beside_the_old_which_goes_when_long_unused(kb, service):
    await kb.fill(garage="car repair")
    await embed(kb.stack)
    service.dimensions = 64
    await embed(kb.stack, embedding_model="second")
    service.dimensions = 200
    assert (await count_vectors(kb), await kb.found("mend automobile")) == (2, ["garage"])
    later = datetime.now(UTC) + backlog.UNUSED_KEPT
    await kb.stack.services.write(backlog.keep_model, Model.of(kb.stack.settings).id, later)
    assert (await count_vectors(kb), await kb.found("mend automobile")) == (1, ["garage"])


async def test_the_command_says_how_much_can_be_found_by_meaning(kb):
    await kb.fill(garage="car repair")
    await embed(kb.stack)
    await kb.fill(kennel="dog food")
    found = await command("search", "mend", "automobile", env=kb.api.env)
    assert "garage" in found.out
    assert "1 of 2 passages (50%) can be found by meaning so far" in found.err


async def test_a_restore_has_the_vectors(kb, service, servers, tmp_path):
    await kb.fill(garage="car repair")
    await embed(kb.stack)
    await asyncio.to_thread(back_up, kb.stack.settings, tmp_path / "backup.zip")
    async with servers.database(migrated=False) as url:
        there = {"database_url": url, "data_dir": tmp_path / "data"}
        await asyncio.to_thread(restore, kb.stack.settings.model_copy(update=there), tmp_path / "backup.zip")
        async with open_stack(servers, **service.settings, **there) as stack:
            await embed(stack)
            assert await KnowledgeBase(stack, kb.api.at(stack.url), None).found("mend automobile") == ["garage"]
    assert service.texts.count("car repair") == 1


async def test_what_a_killed_worker_held_is_embedded_by_the_next(kb, service, installation):
    await kb.fill(garage="car repair", kennel="dog food")
    hold = installation[1].hold(PATH)
    worker = await kb.stack.start_worker()
    await hold.reached()
    await worker.kill()
    await eventually(lambda: not hold.waiting)
    hold.release()

    async def embedded():
        await embed(kb.stack)
        return (await state(kb)).embedded == 2

    await eventually(embedded)
    assert service.texts.count("car repair") == 1


async def test_a_text_that_the_service_refuses_holds_up_no_other(kb, service):
    service.longest = 300
    await kb.fill(long="car repair " * 80, refused="forbidden fruit", plain="dog food")
    await embed(kb.stack)
    assert await state(kb) == {"model": "first", "problem": None, "passages": 3, "embedded": 2}
    assert (await kb.found("mend automobile"), await kb.found("forbidden fruit")) == (["long"], ["refused"])


async def test_a_query_that_the_service_fails_on_costs_no_other_search_its_meaning(kb, monkeypatch):
    await kb.fill(garage="car repair")
    await embed(kb.stack)
    await eventually(lambda: kb.found("mend automobile"))
    monkeypatch.setattr(query_model, "RETRY_SECONDS", 3600)
    assert await kb.found("fatal car") == ["garage"]
    assert await kb.found("mend automobile") == ["garage"]


async def test_a_question_without_spaces_is_no_identifier_for_having_a_digit(kb):
    await kb.fill(garage="car repair")
    await embed(kb.stack)
    assert await kb.found("如何在3天内修好汽车？") == ["garage"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: web.Response(status=401, text="secret words"), "answered 401. Check SLUICEWAY_EMBEDDING_KEY"),
        (lambda: web.Response(status=400, text="secret words"), "answered 400"),
        (lambda: web.Response(text="<html>secret words"), "not a vector for each text"),
        (lambda: web.json_response({"data": [{"embedding": [1, 2]}]}), "vectors of 2 numbers"),
    ],
)
async def test_while_the_service_fails_words_answer_and_the_problem_is_named(kb, service, fault, cause):
    await kb.fill(garage="car repair")
    await embed(kb.stack)
    await kb.found("mend automobile")
    service.fault = fault
    await kb.fill(kennel="dog food")
    await embed(kb.stack)
    problem = (await state(kb)).problem
    assert cause in problem
    assert "secret" not in problem
    assert await kb.found("dog") == ["kennel"]
    refused = await kb.api.refused(SEARCH, id=kb.api.workspace_id, query="dog", mode="MEANING")
    assert (refused.code, cause in refused.message) == ("UNAVAILABLE", True)
    assert cause in {each.check: each.detail for each in await examine(kb.stack.settings)}["embedding"]

    service.fault = None
    await kb.stack.sql("UPDATE vectors SET due_at = now() WHERE due_at IS NOT NULL")
    await embed(kb.stack)

    async def recovered():
        return await state(kb) == {"model": "first", "problem": None, "passages": 2, "embedded": 2}

    await eventually(recovered)


async def test_without_a_model_the_index_says_so(api):
    index = (await api(STATE, id=api.workspace_id)).searchIndex
    assert (index.model, index.embedded, "turned off" in index.problem) == (None, 0, True)
    assert (await api.refused(SEARCH, id=api.workspace_id, query="dog", mode="MEANING")).code == "UNAVAILABLE"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"MODEL": "text-embedding-3-small"}, "MODEL is not valid.*needs SLUICEWAY_EMBEDDING_URL"),
        ({"URL": "http://127.0.0.1:1/v1"}, "MODEL is not valid.*that service's models"),
        ({"URL": "127.0.0.1/v1", "MODEL": "m"}, "URL is not valid"),
        ({"KEY": "Bearer abc"}, "KEY is not valid"),
        ({"LANGUAGES": "english"}, "two-letter"),
    ],
)
def test_settings_that_name_no_model_are_refused(monkeypatch, given, cause):
    monkeypatch.delenv("SLUICEWAY_EMBEDDING_MODEL")
    for name, value in given.items():
        monkeypatch.setenv(f"SLUICEWAY_EMBEDDING_{name}", value)
    with pytest.raises(SetupError, match=cause):
        load_settings()


def model_processes():
    children = [each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE]
    return [each for each in children if "sluiceway.knowledge.embedding.process" in each.cmdline()]


async def test_the_default_model_answers_questions_from_a_process_that_ends_when_idle(own_stack):
    kb = await new_kb(await own_stack(embedding_model=DEFAULT_EMBEDDING_MODEL))
    await kb.fill(
        refunds="Refunds are paid to the card within ten days.",
        holidays="Staff have 25 days of annual leave.",
        jam="Error E1234: the paper is jammed.",
        toner="Error E1243: the toner is low.",
    )
    async with embedding(kb.stack, idle_seconds=0) as drain:
        await drain()
        [process] = model_processes()
        assert os.getpriority(os.PRIO_PROCESS, process.pid) == 19
        await drain()
        assert not model_processes()
    assert await state(kb) == {"model": DEFAULT_EMBEDDING_MODEL, "problem": None, "passages": 4, "embedded": 4}
    assert (await kb.found("how do I get my money back"))[0] == "refunds"
    assert (await kb.found("how much vacation do employees get"))[0] == "holidays"
    assert (await kb.found("E1243"))[0] == (await kb.found("paper error E1243 toner"))[0] == "toner"
    assert await kb.found("the migration of penguins") == await kb.found("low tide on a Cornish beach") == []

    german = await new_kb(kb.stack)
    await german.fill(zug="Der Zug fährt nicht am Sonntag.", bus="Der Bus fährt auch in der Nacht und am Sonntag.")
    await embed(kb.stack)
    assert await german.search("wann fährt der Zug") == await german.search("wann fährt der Zug", mode="WORDS")


async def test_a_worker_that_stays_busy_still_embeds(own_stack, monkeypatch):
    monkeypatch.setattr(embedder, "_BUSY_SHARE", 0)
    monkeypatch.setattr(embedder, "_MAX_GIVE_WAY_SECONDS", 1)
    kb = await new_kb(await own_stack(embedding_model=DEFAULT_EMBEDDING_MODEL))
    await kb.fill(holidays="Staff have 25 days of annual leave.")
    await embed(kb.stack)
    assert await kb.found("how much vacation do employees get") == ["holidays"]


async def test_a_busy_worker_leaves_new_passages_until_it_is_free(own_stack, monkeypatch):
    monkeypatch.setattr(embedder, "_BUSY_SHARE", 0)
    kb = await new_kb(await own_stack(embedding_model=DEFAULT_EMBEDDING_MODEL))
    await kb.fill(holidays="Staff have 25 days of annual leave.")
    async with embedding(kb.stack) as drain:
        draining = asyncio.create_task(drain())
        await asyncio.sleep(0.5)
        assert await count_vectors(kb) == 0
        monkeypatch.setattr(embedder, "_BUSY_SHARE", float("inf"))
        await draining
    assert (await state(kb)).embedded == 1


async def test_a_model_that_cannot_be_had_is_named_and_a_folder_needs_no_network(own_stack, site, tmp_path):
    kb = await new_kb(await own_stack(embedding_model=tmp_path / "model"))
    await kb.fill(refunds="Refunds are paid to the card within ten days.")
    index = await state(kb)
    assert (index.model, f"{tmp_path}/model holds no model" in index.problem) == (None, True)
    assert await kb.found("refund") == ["refunds"]

    no_hub = {"HF_ENDPOINT": site.origin, "HF_HOME": str(tmp_path / "cache")}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in no_hub.items():
            patch.setenv(name, value)
        await embed(kb.stack, embedding_model="owner/absent")
    [(problem,)] = await kb.stack.sql("DELETE FROM embedding_models RETURNING problem")
    assert "owner/absent could not be downloaded from the Hugging Face hub: it answered 404" in problem

    cached = files.find(DEFAULT_EMBEDDING_MODEL) or await asyncio.to_thread(files.download, DEFAULT_EMBEDDING_MODEL)
    await asyncio.to_thread(shutil.copytree, cached, tmp_path / "model")
    await embed(kb.stack)
    await kb.stack.stop_serving()
    await kb.stack.serve()
    assert await kb.found("how do I get my money back") == ["refunds"]
