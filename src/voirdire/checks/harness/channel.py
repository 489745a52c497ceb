"""Messages between the two processes. Each thread has a conversation of its own."""

import marshal
import os
import socket
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn


class Channel:
    def __init__(self, end: socket.socket, serve: Callable[[Any], Any], lost: Callable[[], NoReturn]) -> None:
        self._end, self._serve, self._lost = end, serve, lost
        self._incoming = end.makefile("rb")
        self._thread = threading.local()
        self._thread.conversation = "main"
        self._inboxes: dict[Any, deque[tuple[bool, Any]]] = {"main": deque()}
        self._writing, self._turn = threading.Lock(), threading.Condition()
        self._reading = self._listening = False

    def ask(self, request: Any) -> Any:
        """The reply. Until it comes, the other side may ask in turn."""
        self._send(False, request)
        return self.wait()

    def wait(self) -> Any:
        while True:
            is_reply, body = self._receive()
            if is_reply:
                return body
            self._send(True, self._serve(body))

    def _conversation(self) -> Any:
        if not hasattr(self._thread, "conversation"):
            self._thread.conversation = os.urandom(8)
            self._inboxes[self._thread.conversation] = deque()
        return self._thread.conversation

    def _send(self, is_reply: bool, body: Any) -> None:
        has_threads = threading.active_count() > 1 + self._listening
        data = marshal.dumps((self._conversation(), has_threads, is_reply, body))
        with self._writing:
            try:
                self._end.sendall(len(data).to_bytes(8) + data)
            except OSError:
                self._lost()

    def _receive(self) -> tuple[bool, Any]:
        """Whichever thread is waiting reads for all."""
        inbox = self._inboxes[self._conversation()]
        with self._turn:
            while not inbox:
                if self._reading:
                    self._turn.wait()
                else:
                    self._deliver(*self._read())
            return inbox.popleft()

    def _read(self) -> Any:
        self._reading = True
        self._turn.release()
        try:
            return marshal.loads(self._incoming.read(int.from_bytes(self._incoming.read(8))))
        except (OSError, EOFError, ValueError):
            self._lost()
        finally:
            self._turn.acquire()
            self._reading = False
            self._turn.notify_all()

    def _deliver(self, conversation: Any, has_threads: bool, is_reply: bool, body: Any) -> None:
        if has_threads and not self._listening:  # they may ask while every thread here is busy
            self._listening = True
            threading.Thread(target=self.wait, daemon=True).start()
        if conversation in self._inboxes:
            self._inboxes[conversation].append((is_reply, body))
        else:
            self._inboxes[conversation] = deque()
            threading.Thread(target=self._serve_once, args=(conversation, body), daemon=True).start()

    def _serve_once(self, conversation: Any, request: Any) -> None:
        self._thread.conversation = conversation
        reply = self._serve(request)
        del self._inboxes[conversation]
        self._send(True, reply)
