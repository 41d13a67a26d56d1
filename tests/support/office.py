"""Clerks at one review server, which runs in this process so that it starts at once and can be held up."""

import logging
import re
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from threading import Event, Thread

from flask import request
from werkzeug.serving import make_server

from pipeline.review.app import create_app
from pipeline.review.rows import Rows
from pipeline.storage.models import load_model
from tests.support.browser import SCREEN, ReviewPage

_model = cache(load_model)


class Office(ExitStack):
    """A script error in any of its tabs fails the test."""

    def __init__(self, browser, dest):
        super().__init__()
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._held, self._tabs = {}, []
        app = create_app(self.enter_context(closing(Rows(dest))), _model(None), "", "secret", {"127.0.0.1"})
        app.after_request(self._delay)
        server = make_server("127.0.0.1", 0, app, threaded=True)
        server.daemon_threads = False
        Thread(target=server.serve_forever, args=[0.01]).start()
        self.callback(server.server_close)
        self.callback(server.shutdown)
        self.url = f"http://127.0.0.1:{server.port}/#secret"
        self._context = self.enter_context(browser.new_context(viewport=SCREEN))

    def __exit__(self, *error):
        super().__exit__(*error)
        assert [fault for tab in self._tabs for fault in tab.faults] == []

    def clerk(self, name, document=None):
        tab = ReviewPage(self._context.new_page(), self.url)
        self._tabs.append(tab)
        tab.page.locator("#reviewer").press_sequentially(name)
        tab.page.keyboard.press("Enter")
        if document:
            tab.find(document)
        return tab

    @contextmanager
    def slow(self, pattern):
        """The answers to requests whose path matches are held back until the block ends."""
        self._held[pattern] = Event()
        try:
            yield
        finally:
            self._held.pop(pattern).set()

    def _delay(self, response):
        for pattern, released in list(self._held.items()):
            if re.search(pattern, request.path):
                released.wait()
        return response
