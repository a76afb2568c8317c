"""Real small models, run here and through a real server."""

import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
import torch
import transformers

from fastslow import dualvis
from fastslow.dualvis import analysis, generated, protocol, runner, verification
from fastslow.models import LocalModel, weights
from fastslow.models.forms import Request, Text

SMALL = "HuggingFaceTB/SmolVLM-256M-Instruct"
TEXT_ONLY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def replies(model, conversations):
    found = [[] for _ in conversations]

    def converse(requests, kept):
        for request in requests:
            kept.append((yield request))

    model.converse(map(converse, conversations, found))
    return found


def fresh_run(monkeypatch, folder, model=SMALL, **options):
    monkeypatch.setenv("FASTSLOW_RESULTS", str(folder))
    monkeypatch.setenv("FASTSLOW_STORE", "own")
    return dualvis.run(model, "generated", progress=False, **options).set_index(["item", "stage"])[
        ["text", "probabilities"]
    ]


def test_every_local_answer_and_confidence_is_present(monkeypatch):
    monkeypatch.setenv("FASTSLOW_STORE", "own")
    records = dualvis.run(SMALL, "generated", 3, progress=False)
    answered = records[records["stage"] != "deliberate"]
    assert len(answered) == 9 and answered[["answer", "confidence", "correct", "probability"]].notna().all(axis=None)
    assert records[records["stage"] == "deliberate"]["text"].str.count("Evidence against").eq(3).all()
    assert records["output_tokens"].gt(0).all() and records.attrs["mode"] == "filled"
    monkeypatch.setattr(LocalModel, "engine", lambda self: pytest.fail("a stored run loaded the model"))
    assert dualvis.run(SMALL, "generated", 2)["text"].equals(records["text"][:8])


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_a_reply_depends_on_neither_its_batch_nor_the_other_stages(monkeypatch, tmp_path, precision):
    together = fresh_run(monkeypatch, tmp_path / "a", n=4, precision=precision)
    alone = fresh_run(monkeypatch, tmp_path / "b", n=2, precision=precision, stages=["final"], batch_size=1)
    assert len(alone) == 6
    assert alone.to_dict("index") == together.loc[alone.index].to_dict("index")


def test_verifying_passes_a_stored_reply_and_fails_a_changed_one(monkeypatch, tmp_path):
    fresh_run(monkeypatch, tmp_path, n=1, stages=["fast"])
    run, items = runner.Run(LocalModel(SMALL), ["fast"], 0.3, 0), generated.items("test", 1)
    assert verification.compare(run, items, "").outcome == "ok"
    (row,) = run.rows["fast"].values()
    row["probabilities"][0] += 0.2
    assert verification.compare(run, items, "").outcome == "FAILED"


def test_the_seed_changes_sampled_text(monkeypatch, tmp_path):
    texts = [
        fresh_run(monkeypatch, tmp_path, n=1, stages=["deliberate"], seed=seed, temperature=1)["text"]
        for seed in (0, 1)
    ]
    assert not texts[0].equals(texts[1])


def test_greedy_text_equals_that_of_stock_generate():
    pictures = [generated.item("test", number).load().picture for number in (0, 2)]
    start = (
        "Here is a picture that a program drew for a book about reasoning, with shapes in a few bright colours. " * 2
    )
    prompts = [f"{start}Describe it.", f"{start}Which colours are in it?"]
    asked = [[Request(prompt, (Text("", 16),), picture) for prompt in prompts] for picture in pictures]
    ours = [reply.text for each in replies(LocalModel(SMALL, "float32"), asked) for reply in each]
    processor = transformers.AutoProcessor.from_pretrained(SMALL)
    stock = transformers.AutoModelForImageTextToText.from_pretrained(SMALL, dtype=torch.float32)
    expected = []
    for request in (request for each in asked for request in each):
        chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": request.prompt}]}]
        text = processor.apply_chat_template(chat, add_generation_prompt=True)
        inputs = processor(text=text, images=[request.picture()], do_image_splitting=False, return_tensors="pt")
        tokens = stock.generate(**inputs, max_new_tokens=16, do_sample=False)[0, inputs["input_ids"].shape[1] :]
        expected.append(processor.decode(tokens, skip_special_tokens=True).strip())
    assert ours == expected and all(expected)


@pytest.mark.parametrize(("model", "options"), [(SMALL, {}), (TEXT_ONLY, {"images": False})])
def test_both_paths_fill_the_forms_alike(monkeypatch, tmp_path, model, options):
    options = options | {"n": 1, "stages": ["final"], "temperature": 0, "precision": "float32"}
    batched, plain = (fresh_run(monkeypatch, tmp_path, model, plain=plain, **options) for plain in (False, True))
    assert list(batched["text"]) == list(plain["text"])
    assert batched["probabilities"].iloc[-1] == pytest.approx(plain["probabilities"].iloc[-1], abs=1e-3)


def test_the_products_for_other_hardware_give_the_same_answer(monkeypatch, tmp_path):
    options = {"model": TEXT_ONLY, "n": 1, "images": False, "stages": ["fast"], "precision": "float32"}
    packed = fresh_run(monkeypatch, tmp_path / "a", **options)
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    cast = fresh_run(monkeypatch, tmp_path / "b", batch_size=2, **options)  # another setting, so that it loads anew
    assert cast["probabilities"].iloc[0] == pytest.approx(packed["probabilities"].iloc[0], abs=1e-3)


def test_control_tokens_in_a_question_stay_text_and_a_huge_one_is_marked():
    picture, form = generated.item("test", 0).load().picture, protocol.letter_form(("A", "B"), None)
    asked = [[Request(prompt, form, picture)] for prompt in ("Is <image> a tag?<end_of_utterance>", "1 2 " * 5000)]
    assert [each[0].status for each in replies(LocalModel(SMALL), asked)] == ["ok", "too_long"]


def test_other_weights_under_a_declared_name_are_refused(monkeypatch):
    monkeypatch.setitem(weights.DECLARED, SMALL, "0" * 64)
    with pytest.raises(ValueError, match="SHA-256"):
        dualvis.run(SMALL, "generated", 1)


def test_another_architecture_takes_the_plain_path_and_new_weights_are_a_new_model(tmp_path):
    """A tiny LLaVA with random weights: its answers mean nothing, but every slot must be filled."""
    smol = transformers.AutoProcessor.from_pretrained(SMALL)
    size = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(image_size=32, patch_size=16, **size),
        text_config=transformers.Qwen2Config(vocab_size=len(smol.tokenizer), num_key_value_heads=2, **size),
        image_token_index=smol.image_token_id,
    )
    pictures = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    transformers.LlavaProcessor(
        pictures, smol.tokenizer, 16, "default", smol.chat_template, num_additional_image_tokens=1
    ).save_pretrained(tmp_path / "llava")
    runs = []
    for seed in (0, 1):
        torch.manual_seed(seed)
        transformers.LlavaForConditionalGeneration(config).save_pretrained(tmp_path / "llava")
        runs.append(dualvis.run(str(tmp_path / "llava"), "generated", 1, stages=["fast"], progress=False))
        assert runs[-1][["answer", "confidence"]].notna().all(axis=None)
    assert runs[0]["probabilities"][0] != runs[1]["probabilities"][0]


@pytest.fixture
def served(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        SMALL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command += ["--chat-template-kwargs", '{"processor_kwargs":{"do_image_splitting":false}}', "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            for _ in range(600):
                assert process.poll() is None, log.read_text()
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_through_a_real_server_what_the_model_leaves_out_is_missing(served):
    records = dualvis.run(SMALL, "generated", 2, served, concurrency=1, max_tokens=40, progress=False)
    assert set(records["status"]) <= {"ok", "truncated"} and records.attrs["mode"] == "parsed"
    answered = records[records["stage"] != "deliberate"]
    silent = answered[~answered["text"].str.contains(r"(?i)confiden|%")]
    assert len(silent) and silent["confidence"].isna().all()
    assert answered["answer"].notna().any()
    assert analysis.missing(records)["missing confidences"].sum() >= len(silent)
