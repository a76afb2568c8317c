"""Real small models, run here and through a real server."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import tiny_models
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import ALWAYS_THINKS, SWITCHED, replies
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

from fastslow import dualvis, store
from fastslow.dualvis import analysis, generated, protocol
from fastslow.dualvis.strategy import DualVis
from fastslow.evaluation.verification import remade
from fastslow.models import LocalModel, batched, weights
from fastslow.models.chat import open_chat
from fastslow.models.filling import Filler, Vocabulary, nucleus
from fastslow.models.forms import Choice, Request, Text

SMALL = "HuggingFaceTB/SmolVLM-256M-Instruct"
TEXT_ONLY = "HuggingFaceTB/SmolLM2-135M-Instruct"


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
    strategy, items = DualVis(LocalModel(SMALL), ["fast"], 0.3, 0), generated.items("test", 1)
    run = strategy.runner()
    assert [check.outcome for check in remade(run, items, "")] == ["ok"]
    (row,) = run.stored[strategy.entries["fast"].address].values()
    row["text"] += "!"  # none of one is not half
    assert [check.outcome for check in remade(run, items, "")] == ["FAILED"]
    row["text"], row["probabilities"][0] = row["text"][:-1], row["probabilities"][0] + 0.2
    assert [check.outcome for check in remade(run, items, "")] == ["FAILED"]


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


def test_another_template_under_a_declared_name_is_refused(monkeypatch, tmp_path):
    copy = shutil.copytree(weights.checked_folder(TEXT_ONLY), tmp_path / "copy", copy_function=os.symlink)
    monkeypatch.setattr(weights, "_download", lambda name: copy)
    assert weights.checked_folder(TEXT_ONLY) == copy
    (copy / "chat_template.jinja").write_text("{{ messages[0].content }}")
    with pytest.raises(ValueError, match="chat template"):
        weights.checked_folder(TEXT_ONLY)


def test_a_declared_model_is_addressed_without_its_files(monkeypatch):
    monkeypatch.setattr(weights, "_folder", lambda name: pytest.fail("the model was fetched"))
    model = LocalModel(TEXT_ONLY)
    assert store.digest(model.key) == "54c1642ceef60cc4" and model.fingerprint() is None
    assert model.unsupported(Request("Why?", thinking=False)) is None


@pytest.mark.parametrize("file", ["chat_template.jinja", "config.json", "generation_config.json", "tokenizer.json"])
def test_an_edited_file_changes_the_fingerprint_and_is_the_only_one_read_again(tmp_path, monkeypatch, file):
    model = LocalModel(tiny_models.save(tmp_path))
    key, fingerprint, engine = model.key, model.fingerprint(), model.engine()
    read, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda each, kind: read.append(each.name) or file_digest(each, kind))
    (tmp_path / "notes.txt").write_text("This is no part of the model.")
    assert (model.fingerprint(), model.engine()) == (fingerprint, engine)
    (tmp_path / file).write_text((tmp_path / file).read_text() + " ")
    assert model.fingerprint() != fingerprint and model.engine() is not engine and model.key == key
    assert read == [str(tmp_path / file)]


def test_weights_are_downloaded_once_and_a_copy_that_is_there_still_counts(tmp_path, monkeypatch):
    shards = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
    listed = ["consolidated.safetensors", *shards, "original/model.safetensors"]

    def download(name, **patterns):
        for file in huggingface_hub.utils.filter_repo_objects(listed, **patterns):
            (tmp_path / file).write_text(file)
        return tmp_path

    monkeypatch.setattr(weights, "snapshot_download", download)
    weights.weights_hash("someone/sharded")
    assert sorted(path.name for path in tmp_path.iterdir()) == shards
    (tmp_path / listed[0]).write_text(listed[0])
    hashes = "".join(hashlib.sha256(file.encode()).hexdigest() for file in listed[:3])
    assert weights.weights_hash("someone/sharded") == hashlib.sha256(hashes.encode()).hexdigest()


def test_a_gated_models_error_names_the_token(monkeypatch):
    def download(name, **_):
        raise huggingface_hub.errors.GatedRepoError("401", response=SimpleNamespace(headers={}, request=None))

    monkeypatch.setattr(weights, "snapshot_download", download)
    with pytest.raises(OSError, match="gated.*HF_TOKEN"):
        weights.weights_hash("someone/gated")


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(("native", "used"), [(False, "float32"), (True, "bfloat16")])
def test_the_record_names_the_precision_that_was_used(tmp_path, monkeypatch, plain, native, used):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    monkeypatch.setattr("platform.machine", lambda: "arm64")  # so that no weights are packed for absent instructions
    model = LocalModel(tiny_models.save(tmp_path), "bfloat16", device="cpu", plain=plain)
    assert model.made() == {"device": "cpu", "precision": used}


def test_free_memory_keeps_to_a_jobs_limit(tmp_path, monkeypatch):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "own").write_text("0::/job/step\n")
    (tmp_path / "job/step/memory.max").write_text("max\n")
    monkeypatch.setattr(batched, "OWN_GROUP", tmp_path / "own")
    monkeypatch.setattr(batched, "GROUPS", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=900))
    monkeypatch.setattr("psutil.Process.memory_info", lambda _: SimpleNamespace(rss=100))
    assert batched.free_memory(torch.device("cpu")) == 900
    (tmp_path / "job/memory.max").write_text("400\n")
    assert batched.free_memory(torch.device("cpu")) == 300


def test_with_no_free_memory_conversations_go_one_at_a_time_and_say_the_same(tmp_path, monkeypatch):
    model, sizes = LocalModel(tiny_models.save(tmp_path)), []
    asked = [[Request(f"Is {n} odd?", max_tokens=4)] for n in range(3)]
    forward = model.engine()._forward
    monkeypatch.setattr(model.engine(), "_forward", lambda batch: sizes.append(len(batch)) or forward(batch))
    together = replies(model, asked)
    assert max(sizes) == 3
    sizes.clear()
    monkeypatch.setattr(batched, "free_memory", lambda device: 0)
    assert replies(model, asked) == together and max(sizes) == 1


def sentencepiece(legacy):
    """Llama 2's and Mistral's two kinds: a space is a sign, and one is put before a text."""
    pieces = ["</s>", "▁", "▁A", "▁B", "▁a", *"ABabceinorsw:.", *(f"<0x{byte:02X}>" for byte in range(256))]
    merges = [("▁", letter) for letter in "ABa"]
    tokenizer = Tokenizer(models.BPE({piece: at for at, piece in enumerate(pieces)}, merges, byte_fallback=True))
    if legacy:
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(steps)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>")


def follow(monkeypatch, script):
    """Make every free step take the next of these tokens, as long as it is allowed."""
    tokens = iter(script)

    def sample(self, logits):
        token = next(tokens)
        assert np.isfinite(logits[token])
        return token

    monkeypatch.setattr(Filler, "_sample", sample)


@pytest.mark.parametrize("legacy", [False, True])
def test_sentencepiece_neither_loses_nor_gains_spaces_in_a_form(monkeypatch, legacy):
    tokenizer = sentencepiece(legacy)
    form = ("Answer:", Choice(("A", "B"), "letter"), "\nBecause:", Text("why", 5))
    follow(monkeypatch, [1, *tokenizer.convert_tokens_to_ids(["▁a", "▁B", "</s>"])])
    steps = Filler(Vocabulary(tokenizer, [0]), Request("?", form), "?\n", tokenizer.encode("?\n"), 99).steps()
    seen = list(next(steps).tokens)
    with pytest.raises(StopIteration) as finished:
        while True:
            seen += steps.send(np.zeros(len(tokenizer))).tokens
    assert finished.value.value.text == "Answer: B\nBecause: a B"
    assert seen == tokenizer.encode("?\nAnswer: B\nBecause: a B")


@pytest.fixture(scope="module")
def vocabularies():
    return [Vocabulary(each, [0]) for each in (open_chat(TEXT_ONLY).tokenizer, *map(sentencepiece, (False, True)))]


@given(st.text("AB a:.\né%1☺", max_size=8))
def test_any_text_survives_as_a_continuation_and_smols_tokens_are_its_own(vocabularies, text):
    assert [each.decode(list(each.encode(text))) for each in vocabularies] == [text] * 3
    assert list(vocabularies[0].encode(text)) == vocabularies[0].tokenizer.encode(text, add_special_tokens=False)


THOUGHTS = [
    # The template, the prefill, what the model writes; then the reasoning, the text and the status.
    (SWITCHED, "", "<think>\nhm\n</think>\n\n4</s>", "hm", "4", "ok"),
    (SWITCHED, "", "<think>\nhm, so 4", "hm, so 4", "", "truncated"),
    (SWITCHED, "", "<think>hm</s>", "hm", "", "empty"),
    (SWITCHED, "", "<think>hm</think>It is", "hm", "It is", "truncated"),
    (SWITCHED, "", "4</s>", "", "4", "ok"),
    (SWITCHED, "<think>\nhm", ", so 4", ", so 4", "", "truncated"),
    (SWITCHED, "<think>\nhm</think>\nIt is", " 4</s>", "", " 4", "ok"),
    (ALWAYS_THINKS, "", "hm</think>4</s>", "hm", "4", "ok"),
    (ALWAYS_THINKS, "", "hm", "hm", "", "truncated"),
]


@pytest.mark.parametrize(("plain", "markers"), [(False, "special"), (True, "ordinary"), (False, None)])
@pytest.mark.parametrize("template", [SWITCHED, ALWAYS_THINKS], ids=["switched", "always"])
def test_a_thought_is_kept_apart_from_the_text(tmp_path, monkeypatch, template, plain, markers):
    model = LocalModel(tiny_models.save(tmp_path, template=template, markers=markers), plain=plain)
    encode = open_chat(model.name).encode
    for _, prefill, written, *expected in (case for case in THOUGHTS if case[0] == template):
        follow(monkeypatch, encode(written))
        ((reply,),) = replies(
            model, [[Request("2+2?", max_tokens=len(encode(written)), thinking=True, prefill=prefill)]]
        )
        assert [reply.reasoning, reply.text, reply.status] == expected
        written = written.removesuffix("</s>")
        thought = "".join(written.partition("</think>")[:2])
        assert reply.output_tokens == len(encode(written))
        assert reply.reasoning_tokens == (len(encode(thought)) if reply.reasoning else None)


def test_the_template_has_a_fixed_date_and_thinks_only_where_it_can(tmp_path):
    switched, always, never = (
        LocalModel(tiny_models.save(tmp_path / str(at), template=template))
        for at, template in enumerate([SWITCHED, ALWAYS_THINKS, None])
    )
    render, form = open_chat(switched.name).render, (Text("answer", 4),)
    start = "Today is 08 July 2025. user: Hi</s>assistant:\n"
    assert render(Request("Hi")) == render(Request("Hi", thinking=True)) == start
    assert render(Request("Hi", thinking=False)) == render(Request("Hi", form)) == start + "<think>\n\n</think>\n"
    render = open_chat(always.name).render
    assert render(Request("Hi", prefill="<think>\nhm")).endswith("assistant:<think>\nhm")
    assert render(Request("Hi", thinking=False)).endswith("assistant:<think>\n\n</think>\n\n")
    thinking = Request("Hi", thinking=True)
    assert switched.unsupported(thinking) is None and always.unsupported(thinking) is None
    assert "enable_thinking" in never.unsupported(thinking)
    assert "no room to think" in switched.unsupported(Request("Hi", form, thinking=True))
    with pytest.raises(ValueError, match="enable_thinking"):
        replies(never, [[thinking]])


@pytest.mark.parametrize("plain", [False, True])
def test_a_real_model_goes_on_from_a_prefill_as_if_it_had_written_it(plain):
    model, question = LocalModel(TEXT_ONLY, "float32", plain=plain), "What is the capital of France?"
    ((whole, rest),) = replies(
        model, [[Request(question, max_tokens=7), Request(question, max_tokens=4, prefill="The capital of")]]
    )
    assert (whole.text, rest.text) == ("The capital of France is Paris.", " France is Paris.")
    assert (rest.input_tokens, rest.output_tokens) == (whole.input_tokens + 3, 4)


def test_top_p_keeps_the_likeliest_tokens(tmp_path):
    shares = np.array([0.125, 0.5, 0.125, 0.25])
    assert [nucleus(shares, p).tolist() for p in (0.1, 0.5, 0.6, 1)] == [[1], [1], [1, 3], [1, 3, 0, 2]]
    settings = [{}, {"temperature": 1, "top_p": 1e-6}, {"temperature": 1}, {"temperature": 1, "top_p": 1}]
    asked = [Request("Hi", max_tokens=8, **each) for each in settings]
    ((greedy, narrow, free, wide),) = replies(LocalModel(tiny_models.save(tmp_path)), [asked])
    assert greedy == narrow != free == wide


def test_a_free_reply_with_no_limit_ends_with_the_context(tmp_path, monkeypatch):
    model = LocalModel(tiny_models.save(tmp_path, max_position_embeddings=40))
    follow(monkeypatch, [5] * 40)
    ((cut, refused),) = replies(model, [[Request("Hi"), Request("Hi" * 20)]])
    assert (cut.status, cut.input_tokens + cut.output_tokens, refused.status) == ("truncated", 38, "too_long")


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
