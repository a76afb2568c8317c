"""The plain local path: one `generate` call a request. It serves any transformers chat model."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers

from fastslow.models.adapters import Adapters
from fastslow.models.filling import Filler, Vocabulary
from fastslow.models.forms import Choice, Conversation, Reply, Request, Text, resume

TILED = ("idefics3", "smolvlm")


class PlainEngine:
    def __init__(self, folder: Path, dtype: torch.dtype | str, device: torch.device, split_images: bool) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        config = transformers.AutoConfig.from_pretrained(folder)
        self.sees = hasattr(config, "vision_config")
        kind = transformers.AutoModelForImageTextToText if self.sees else transformers.AutoModelForCausalLM
        self.model = kind.from_pretrained(folder, dtype=dtype).to(device).eval()
        # SmolVLM2's own processor adds only video, for which it needs torchvision.
        processor = transformers.Idefics3Processor if config.model_type in TILED else transformers.AutoProcessor
        self.processor = processor.from_pretrained(folder)
        self.tokenizer = getattr(self.processor, "tokenizer", self.processor)
        self.device, self.adapters = device, Adapters(self.model, device)
        self.image_options = {"do_image_splitting": split_images} if config.model_type in TILED else {}
        self.context = getattr(config.get_text_config(), "max_position_embeddings", float("inf"))
        declared = self.model.generation_config.eos_token_id
        ends = [*(declared if isinstance(declared, list) else [declared]), self.tokenizer.eos_token_id]
        self.vocabulary = Vocabulary(self.tokenizer, [token for token in ends if token is not None])
        self.markers = re.compile("|".join(map(re.escape, self.tokenizer.get_added_vocab())) or "(?!)")

    def render(self, request: Request) -> str:
        """The prompt in the model's chat template."""
        if request.picture and not self.sees:
            raise ValueError("This model reads text only, but the questions have pictures. Pass images=False.")
        # A zero-width space keeps a question's "<image>" from being read as a control token.
        text = self.markers.sub(lambda found: found[0][0] + "\u200b" + found[0][1:], request.prompt)
        parts = [*([{"type": "image"}] if request.picture else []), {"type": "text", "text": text}]
        messages = [{"role": "user", "content": parts if self.sees else text}]
        return str(self.processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False))

    def prepare(self, text: str, request: Request) -> Any:
        pictures = {"images": [request.picture()], **self.image_options} if request.picture else {}
        bos = self.tokenizer.bos_token
        inputs = self.processor(
            text=text, return_tensors="pt", add_special_tokens=not (bos and text.startswith(bos)), **pictures
        )
        return inputs.to(self.device)

    def room_for(self, request: Request) -> int:
        """The most tokens that the reply can take."""
        encode = self.vocabulary.encode
        return 2 + sum(
            part.max_tokens
            if isinstance(part, Text)
            else max(len(encode(" " + option)) for option in (part.options if isinstance(part, Choice) else [part])) + 1
            for part in request.form
        )

    def filler(self, request: Request, text: str, prompt: list[int]) -> Filler:
        return Filler(self.vocabulary, request, prompt, "" if text[-1].isspace() else " ")

    def converse(self, conversations: Iterable[Conversation]) -> None:
        for conversation in conversations:
            request = next(conversation, None)
            while request:
                request = resume(conversation, self._reply(request))

    def _reply(self, request: Request) -> Reply:
        text = self.render(request)
        inputs = self.prepare(text, request)
        prompt, room = inputs["input_ids"][0].tolist(), self.room_for(request)
        if len(prompt) + room > self.context:
            return Reply(status="too_long", input_tokens=len(prompt))
        steps = self.filler(request, text, prompt).steps()
        tokens, candidates = next(steps)
        queue = tokens[len(prompt) :]
        finished: list[Reply] = []

        def follow_form(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            nonlocal queue, candidates
            if not queue:
                try:
                    logits = scores[0] if candidates is None else scores[0, candidates]
                    queue, candidates = steps.send(logits.float().cpu().numpy())
                except StopIteration as stop:
                    finished.append(stop.value)
                    return scores
            forced = torch.full_like(scores, -torch.inf)
            forced[0, queue.pop(0)] = 0
            return forced

        self.adapters.use([(slice(None), request.adapter)])
        self.model.generate(
            **inputs,
            max_new_tokens=room,
            do_sample=False,
            repetition_penalty=1.0,
            logits_processor=[follow_form],
            stopping_criteria=[lambda ids, _, **__: torch.tensor([bool(finished)], device=ids.device)],
        )
        return finished[0]
