"""Asking a server that speaks OpenAI's chat protocol."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import requests
from requests.adapters import HTTPAdapter, Retry

from autoaug.data.aliases import Model
from autoaug.errors import UserError
from autoaug.writing.prompts import TEMPERATURE, Prompt

_RETRY = Retry(total=5, backoff_factor=0.5, status_forcelist=(408, 429, 500, 502, 503, 504), allowed_methods=None)
_REFUSAL = re.compile(
    r"(?:(?:i['’]m |i am )?sorry,? (?:but )?)?i (?:can['’]?t|cannot|won['’]t|am unable to|['’]m unable to) "
    r"(?:help|assist|comply|fulfil|provide|create|generate|write|rephrase|rewrite|do that)|as an ai\b",
    re.IGNORECASE,
)


def replies(model: Model, prompts: Sequence[Prompt]) -> Iterator[tuple[Prompt, str]]:
    """In the order that they arrive. After a failure, those on their way are still handed over."""
    key = os.environ.get(model.key_env, "").strip() if model.key_env else ""
    if model.key_env and not (key and key.isascii() and key.isprintable()):
        raise UserError(f"The variable {model.key_env}, named as `key_env`, holds no key for {model.url}. Set it.")
    failure = None
    with requests.Session() as session, ThreadPoolExecutor(model.at_once) as threads:
        session.headers.update({"Authorization": f"Bearer {key}"} if key else {})
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=_RETRY, pool_maxsize=model.at_once))
        asked = {threads.submit(_reply, session, model, prompt): prompt for prompt in prompts}
        try:
            for future in as_completed(asked):
                if not future.cancelled() and not future.exception():
                    yield asked[future], future.result()
                elif not failure:
                    failure = future.exception()
                    for other in asked:
                        other.cancel()
        finally:
            threads.shutdown(cancel_futures=True)
    if failure:
        cause = str(failure).replace(key, "...") if key else str(failure)
        raise UserError(f"{model.url} failed: {cause[:400]}. The answers so far are kept, so the same command goes on.")


def _reply(session: requests.Session, model: Model, prompt: Prompt) -> str:
    # No limit on tokens: servers disagree on its name, and a model that reasons first would spend it on that.
    body = {"model": model.model, "messages": prompt.messages, "temperature": TEMPERATURE, "seed": prompt.sample}
    address = f"{(model.url or '').rstrip('/')}/chat/completions"
    response = session.post(address, json=body, timeout=model.timeout, allow_redirects=False)
    if response.status_code == 400 and "content_filter" in response.text:
        return ""
    if response.status_code != 200:
        raise ValueError(f"status {response.status_code}, {response.text}")
    try:
        choice = response.json()["choices"][0]
        text = re.sub(r"(?s)^\s*<think>.*?</think>", "", choice["message"].get("content") or "").strip()
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError("its reply is not a chat completion; check that the address ends as in /v1") from None
    return "" if choice.get("finish_reason") in ("length", "content_filter") or _REFUSAL.match(text) else text
