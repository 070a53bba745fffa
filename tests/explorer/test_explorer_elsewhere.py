"""The page in Firefox, and in a real Jupyter notebook. Both stay on this machine."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import pytest

import bnclassify as bn
from tests.explorer.browsing import click

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("other browsers")]

OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "app.normandy.enabled": False,
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    driver = pytest.importorskip("marionette_driver.marionette")
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("Firefox is not on the PATH")
    tmp_path = tmp_path_factory.mktemp("firefox")
    client = driver.Marionette(
        bin=program,
        port=free_port(),
        headless=True,
        prefs=OFFLINE,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
    )
    try:
        client.start_session()
        yield client
    finally:
        client.cleanup()


def test_in_firefox_a_card_opens_and_the_posterior_follows(firefox, models, tmp_path):
    model = bn.load(models / "car.yaml")
    bn.explore(model, tmp_path / "car.html", target="Battery")
    firefox.set_window_rect(width=1280, height=880)
    firefox.navigate((tmp_path / "car.html").as_uri() + "#volts=11,9")
    for part in (".title", ".row[title=silent]"):
        firefox.find_element("css selector", f".card[aria-label=Horn] {part}").click()
    found = [
        float(row.get_attribute("data-value"))
        for row in firefox.find_elements("css selector", "#answer .row")
    ]
    assert found == pytest.approx(
        list(model.query({"Volts": 11.9, "Horn": "silent"}, engine="compiled").values()), abs=1e-9
    )
    firefox.find_element("id", "show-form").click()
    firefox.find_element("css selector", ".entry[data-name=Volts] input").send_keys("5 V")
    chance = max(model.query({"Volts": 11.95, "Horn": "silent"}, engine="compiled").values())
    assert f"is {chance:.1%}, against" in firefox.find_element("id", "sentence").text


def test_in_firefox_a_row_that_is_entered_fills_a_scorecard(firefox, tmp_path):
    table = {"X": list("aaab" * 30), "Y": list("uvv" * 40), "C": list("ppqq" * 30)}
    model = bn.fit(table, label="C", structure="scorecard", features=["X", "Y"])
    bn.explore(model, tmp_path / "card.html")
    firefox.navigate((tmp_path / "card.html").as_uri())
    firefox.find_element("id", "paste").send_keys("b,u\ue007")
    card = bn.scorecard(model)
    expected = card.base + card.to_frame().set_index("state")["points"].loc[["b", "u"]].sum()
    assert int(firefox.find_element("id", "score").text) == expected


@pytest.fixture
def jupyter(tmp_path, models):
    """The address of a notebook that shows the explorer, on a server of its own."""
    pytest.importorskip("notebook")
    source = f"import bnclassify as bn\nbn.explore(bn.load({str(models / 'socrative.yaml')!r}))"
    cell = {
        "id": "1",
        "cell_type": "code",
        "source": source,
        "outputs": [],
        "execution_count": None,
        "metadata": {},
    }
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "cells": [cell], "metadata": {"kernelspec": kernel}}
    (tmp_path / "page.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    # The server finds this first, and so starts without an optional checker of addresses that takes seconds to load.
    (tmp_path / "rfc3987_syntax.py").write_text("raise ImportError", encoding="utf-8")
    port, token = free_port(), secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    variables = {name: str(tmp_path / name) for name in folders} | {"PYTHONPATH": str(models.parent)}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--port-retries=0"),
        *("--LabApp.extension_manager=readonly", "--ServerApp.terminals_enabled=False"),
        "--LanguageServerManager.autodetect=False",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment = os.environ | variables | {"JUPYTER_TOKEN": token}
    with subprocess.Popen(
        [sys.executable, "-m", "notebook", *options], cwd=tmp_path, env=environment
    ) as server:
        try:
            wait_for(port, server)
            yield f"http://127.0.0.1:{port}/notebooks/page.ipynb?token={token}"
        finally:
            server.terminate()


def wait_for(port, server):
    for _ in range(600):
        assert server.poll() is None, "Jupyter stopped"
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    pytest.fail("Jupyter did not start")


def test_in_a_jupyter_notebook_a_click_moves_the_posterior(browser, jupyter):
    page = browser.new_page(viewport={"width": 1280, "height": 1000})
    page.set_default_timeout(60_000)
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    page.goto(jupyter)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )
    page.click(".jp-Cell .cm-content")
    page.keyboard.press("Control+Enter")
    frame = page.frame_locator(".jp-OutputArea iframe")
    click(frame, "Socrative", "yes")
    assert "62.5%" in frame.locator("#answer").inner_text()
    page.close()
