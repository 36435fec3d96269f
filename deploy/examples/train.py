"""Teaches the pet to come when it is called: pip install nats-py, then python train.py [BEAST]."""

import asyncio
import json
import os
import sys
from typing import Any

import nats


async def train(beast: str) -> None:
    connection = await nats.connect(os.environ.get("NATS_URL", "localhost"), token=os.environ.get("NATS_TOKEN"))
    actions = await connection.subscribe(f"neuler.action.{beast}")

    async def send(stimulus: str) -> None:
        """As a request, a stimulus is answered once it is stored."""
        answer = await connection.request(f"neuler.stimulus.{beast}", json.dumps({"stimuli": [stimulus]}).encode(), 10)
        if answer.headers and "Nats-Service-Error" in answer.headers:
            raise RuntimeError(answer.headers["Nats-Service-Error"])

    async def answer_to(stimulus: str) -> Any:
        """Drives fire actions too, so only one with this stimulus counts."""
        await send(stimulus)
        while True:
            action = json.loads((await actions.next_msg(timeout=30)).data)
            if action["stimulus"] == [stimulus]:
                return action

    for _ in range(5):
        action = await answer_to("call")
        reply = "praise" if action["action"] == "come" else "scold"
        print(f"call -> {action['action']} ({action['source']}) -> {reply}")
        await send(reply)
    await connection.close()


asyncio.run(train(sys.argv[1] if len(sys.argv) > 1 else "rex"))
