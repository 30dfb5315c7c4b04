"""Configuration that removes the JupyterLab and kernel start-up work that no test depends on."""

import json

_UNUSED_EXTENSIONS = """
    audio cell-toolbar celltags completer console csvviewer debugger extensionmanager fileeditor
    help htmlviewer hub imageviewer inspector logconsole lsp markdownviewer mermaid metadataform pdf
    pluginmanager running settingeditor terminal tooltip vega5 video workspaces
"""
_UNUSED_PLUGINS = [
    "@jupyter-notebook/lab-extension",
    "@jupyterlab/apputils-extension:announcements",
    "@jupyterlab/apputils-extension:splash",
    "@jupyterlab/notebook-extension:export",
    "@jupyterlab/notebook-extension:language-server",
    "@jupyterlab/notebook-extension:update-raw-mimetype",
    "@voila-dashboards/jupyterlab-preview",
    *(f"@jupyterlab/{name}-extension" for name in _UNUSED_EXTENSIONS.split()),
]
_SERVER_CONFIG = {
    "ServerApp": {"jpserver_extensions": {"jupyter_lsp": False, "voila.server_extension": False}},
}
_KERNEL_CONFIG = """
import gc

gc.set_threshold(50_000)  # frequent garbage collection slows the imports
c.HistoryManager.enabled = False  # concurrent kernels would share one SQLite file
# Frozen objects are skipped by the full collections at exit.
c.IPKernelApp.exec_lines = ["__import__('atexit').register(__import__('gc').freeze)"]
"""


def write_lean_configuration(config_directory):
    """Write the configuration files under `config_directory`, before the server starts."""
    page_config = {"disabledExtensions": dict.fromkeys(_UNUSED_PLUGINS, True), "buildCheck": False}
    for name, text in {
        "labconfig/page_config.json": json.dumps(page_config),
        "jupyter_server_config.json": json.dumps(_SERVER_CONFIG),
        "ipython/profile_default/ipython_kernel_config.py": _KERNEL_CONFIG,
    }.items():
        (config_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (config_directory / name).write_text(text)
