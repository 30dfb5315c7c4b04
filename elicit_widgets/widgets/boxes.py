"""Layout containers that close their children, and factories for basic widgets."""

from typing import Any

import ipywidgets


def close_widget_tree(widget: Any) -> None:
    """Close `widget` and every widget that it references, including layouts and styles.

    ipywidgets keeps each widget alive until it is closed.
    """
    if widget.comm is None:
        return
    pending = [getattr(widget, name) for name in widget.keys]
    ipywidgets.Widget.close(widget)
    while pending:
        child = pending.pop()
        if isinstance(child, ChildClosingVBox):
            child.close()
        elif isinstance(child, ipywidgets.Widget):
            close_widget_tree(child)
        elif isinstance(child, list | tuple | dict):
            pending.extend(child.values() if isinstance(child, dict) else child)


class ChildClosingVBox(ipywidgets.VBox):
    """A vertical container that closes its children when they are removed or it is closed."""

    children: tuple[Any, ...]

    def __init__(self, *children: Any, css_classes: str = "") -> None:
        super().__init__(children, _dom_classes=css_classes.split())

    def replace_children(self, *children: Any) -> None:
        """Set `children`, and close the previous children that are not among them."""
        removed = [child for child in self.children if child not in children]
        self.children = children
        for child in removed:
            child.close() if isinstance(child, ChildClosingVBox) else close_widget_tree(child)

    def close(self) -> None:
        close_widget_tree(self)


def create_hbox(*children: Any) -> Any:
    return ipywidgets.HBox(children, _dom_classes=["ew-row"])


def create_html_widget(value: str = "") -> Any:
    return ipywidgets.HTML(value)
