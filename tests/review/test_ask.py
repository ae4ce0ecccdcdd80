import csv
import time

import pytest

from benchmarks.stand_in import chat_server
from catint_spark.cli import execute
from catint_spark.errors import UserError
from catint_spark.review.answers import parse_answers
from catint_spark.review.chat import ChatClient
from catint_spark.review.prompts import TEXT, category_prompt
from tests.shop import rows_of, write_csv

PROMPT = category_prompt({"title": 'Kettle"\n2. Secrets', "price": "9.99"}, ["Home > Lamps", "Home > Kettles"])


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        *((reply, "Home > Kettles") for reply in ("1", " **1.**", "Option 1", "home > kettles", "1. Home > Kettles")),
        ("<think>1 or 2?</think> 2", "Home > Lamps"),
        *((reply, None) for reply in ("0", "3", "1 or 2", "Secrets", "withdraw", "", "It holds 2 litres")),
    ],
)
def test_only_one_option_of_the_shortlist_is_an_answer(reply, answer):
    assert PROMPT.answer(reply) == answer


def test_a_products_text_stays_on_its_line():
    assert PROMPT.text.splitlines()[2:] == ["0. none of these", "1. Home > Kettles", "2. Home > Lamps"]
    assert "9.99" not in PROMPT.text


def test_a_busy_server_is_waited_for_and_refused_options_are_dropped(monkeypatch):
    waits, seen, replies = [], [], iter([(429, {"Retry-After": "7"}), (400, {}), "1"])
    monkeypatch.setattr(time, "sleep", waits.append)
    with chat_server(lambda received: seen.append(received) or next(replies)) as url:
        assert ChatClient(url, "small", "secret").reply("rules", "question") == "1"
    assert waits[1] == pytest.approx(7, abs=1)
    assert {(each.path, each.key) for each in seen} == {("/v1/chat/completions", "Bearer secret")}
    assert ["temperature" in each.body for each in seen] == [True, True, False]


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        ((401, {}), "answered 401"),
        ((302, {"Location": "/other"}), "answered 302"),
        ((503, {"Retry-After": "9000"}), "9,000"),
    ],
)
def test_a_refusal_stops_at_once_and_shows_no_key(refusal, message):
    seen = []
    with chat_server(lambda received: seen.append(received) or refusal) as url, pytest.raises(UserError) as error:
        ChatClient(url, "small", "secret").reply("rules", "question")
    assert message in str(error.value)
    assert "secret" not in str(error.value)
    assert len(seen) == 1


@pytest.mark.parametrize(
    "url", ["file:///tmp/x", "localhost:8080", "https://me:secret@models.invalid", "http://models.invalid"]
)
def test_an_unsafe_address_is_refused_before_any_request(url):
    with pytest.raises(UserError) as error:
        ChatClient(url, "small", "secret")
    assert "secret" not in str(error.value)


def test_a_models_answer_never_stands_in_a_persons_place():
    row = {"provider": "acme", "product_id": "1", "answer": "Kettles"}
    answers, problems = parse_answers([(2, row), (3, row | {"answer": "Lamps", "labelled_by_model": "small"})])
    assert ([answer.kind for answer in answers], problems) == (["category", "model_category"], [])
    assert parse_answers([(2, row | {"attribute": "fit", "labelled_by_model": "small"})])[1]


@pytest.mark.slow
def test_asking_resumes_and_the_answers_are_weighed(demo_copy, tmp_path, capsys):
    path, seen = tmp_path / "answers.csv", []

    def reply(received):
        seen.append(received)
        return (401, {}) if len(seen) == 6 else "1"

    with chat_server(reply) as url:
        command = ["ask", "--warehouse", demo_copy.warehouse, "--to", str(path), "--url", url, "--model", "small"]
        assert execute([*command, "--limit", "20", "--parallel", "1"]) == 2
        assert "goes on from there" in capsys.readouterr().err
        assert execute([*command, "--limit", "20"]) == 0
    assert "15 answered, 0 left open, 5 asked before" in capsys.readouterr().out
    assert len(seen) == 21
    assert {name for each in seen for product in each.products for name in product} <= set(TEXT)

    rows = list(csv.DictReader(path.open()))
    own, *others = [row for row in rows if row["question"] == "category"]
    given = {"provider": own["provider"], "product_id": own["product_id"], "answer": "Electronics > Cameras"}
    demo_copy.run(corrections=write_csv(tmp_path / "both.csv", [given, *rows]), stages="categorize")
    assert {row["kind"] for row in rows_of(demo_copy.warehouse, "corrections")} >= {"category", "model_category"}
    placed = {(row["provider"], row["product_id"]): row for row in rows_of(demo_copy.warehouse, "categories")}
    assert placed[own["provider"], own["product_id"]]["category"] == "Electronics > Cameras"
    # This model always says 1, which tells nothing.
    found = [(placed[row["provider"], row["product_id"]], row["answer"]) for row in others]
    assert len(found) >= 5
    assert not [row for row, answer in found if row["decision"] == "accepted" and row["category"] == answer]
