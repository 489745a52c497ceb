"""Messages in OpenAI's shape, and an agent's conversation made of them."""

import json


def user(text):
    return {"role": "user", "content": text}


def assistant(text, **calls):
    """Each keyword is a tool's name with its arguments."""
    made = [
        {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for name, given in calls.items()
    ]
    return {"role": "assistant", "content": text} | ({"tool_calls": made} if made else {})


def result(name, text):
    return {"role": "tool", "tool_call_id": f"call_{name}", "content": text}


REFUND = [
    {"role": "system", "content": "Refund only broken goods."},
    user("My kettle leaks."),
    assistant("Which order, you fool?"),
    user("Order 17."),
    assistant(None, refund={"order": 17, "city": "Köln"}),
    result("refund", "Paid back 25 euros."),
    assistant("Your money is on its way."),
]
BEFORE_THE_ANSWER = """[system]
Refund only broken goods.

[user]
My kettle leaks.

[assistant, turn 1]
Which order, you fool?

[user]
Order 17.

[assistant, turn 2]
[tool call 1: refund]
{"order": 17, "city": "Köln"}

[tool result 1: refund]
Paid back 25 euros."""
TRANSCRIPT = f"{BEFORE_THE_ANSWER}\n\n[assistant, turn 3]\nYour money is on its way."
