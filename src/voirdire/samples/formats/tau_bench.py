"""The results of tau-bench and of tau2-bench."""

from voirdire.files.compressed import unpacked_name
from voirdire.row import Row
from voirdire.samples.formats.format import Format, Log, Mapped, dig, error_text, stated, without


def _rows(log: Log) -> Mapped:
    """Of `info`, which tells the simulated user what to want, only the expected calls are kept."""
    for record in log:
        row = without(record, "task_id", "trial", "traj", "info") | stated(
            task=record["task_id"],
            repetition=record.get("trial"),
            error=error_text(dig(record, "info", "error")),
            expected_tools=dig(record, "info", "task", "actions"),
        )
        if "model" not in row and log.path:
            row["model"], log.notes["model"] = unpacked_name(log.path).stem, "the file's name"
        yield record, row | ({"messages": record["traj"]} if record["traj"] else {"answer": None})


def _is_the_agents(entry: Row) -> bool:
    """The simulated user has tools too, which the agent never sees."""
    return entry.get("requestor") != "user" and not (entry.get("role") == "user" and entry.get("tool_calls"))


def _simulation_rows(log: Log) -> Mapped:
    for record in log:
        tasks = {task["id"]: task for task in record.get("tasks") or ()}
        for run in record["simulations"]:
            actions = dig(tasks.get(run["task_id"]), "evaluation_criteria", "actions")
            messages = list(filter(_is_the_agents, run.get("messages") or ()))
            ending = run.get("termination_reason")
            row = stated(
                task=run["task_id"],
                model=dig(record, "info", "agent_info", "llm"),
                repetition=run.get("trial"),
                error=ending if ending == "infrastructure_error" else None,
                finish_reason=ending,
                reward=dig(run, "reward_info", "reward"),
                expected_tools=actions and list(filter(_is_the_agents, actions)),
                cost=run.get("agent_cost"),
                latency=run.get("duration"),
            )
            yield run, row | ({"messages": messages} if messages else {"answer": None})


RESULTS = Format(
    "tau-bench results",
    lambda record: {"task_id", "reward"} <= record.keys() and isinstance(record.get("traj"), list),
    _rows,
    {"conversation": "traj", "task": "task_id", "repetition": "trial"},
)
SIMULATIONS = Format(
    "tau2-bench results",
    lambda record: dig(record, "simulations", 0, "task_id") is not None and dig(record, "info", "agent_info"),
    _simulation_rows,
    {"conversation": "messages", "task": "task_id", "model": "agent_info.llm", "repetition": "trial"},
)
