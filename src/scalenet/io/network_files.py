"""Graph files, to NetworkX graphs, with what its readers need to take them as others write them."""

import json
import re
import warnings
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from scalenet.errors import InputError
from scalenet.io.files import NETWORK_FORMATS, file_format, read_bytes
from scalenet.io.neighbour_lists import parse_adjacency_list
from scalenet.io.text import read_text
from scalenet.settings.reading import ReadSettings

_GRAPHML = f"{{{nx.GraphMLReader.NS_GRAPHML}}}"
_GML_VALUE = re.compile(r'"[^"]*"|(?<![\w.])(\d+)(?=[eE][+-]?\d)|\b(NaN|Inf)\b')


def read_network(path: Path, settings: ReadSettings) -> tuple[Any, tuple[str, ...]]:
    """The graph, and notes on how it was read."""
    form, notes = file_format(path), tuple[str, ...]()
    if form not in _TEXT_READERS | _XML_READERS:
        raise InputError(
            f"{path.name} is in the {NETWORK_FORMATS[form]} format. "
            "Save it as GraphML or an edge list."
        )
    try:
        if form in _TEXT_READERS:
            text, notes = read_text(path, settings.encoding)
            network = _TEXT_READERS[form](text)
        else:
            with warnings.catch_warnings(action="ignore"):
                network = _XML_READERS[form](ElementTree.fromstring(read_bytes(path)))
    except InputError:
        raise
    except (nx.NetworkXError, SyntaxError, LookupError, ValueError, *_MALFORMED) as error:
        raise InputError(f"{path.name} is not a valid {form} file: {error}") from None
    return _named_by_labels(network, settings) if form == ".gml" else network, notes


def _graphml(root: ElementTree.Element) -> Any:
    """Every graph of the file as one, nested or not, with each edge in its own direction."""
    for element in root.iter():
        element.tag = element.tag if element.tag.startswith("{") else _GRAPHML + element.tag
    if root.find(f".//{_GRAPHML}hyperedge") is not None:
        raise ValueError("an edge must have two ends, and this file has hyperedges")
    reader = nx.GraphMLReader()
    for key in root.iter(f"{_GRAPHML}key"):
        key.attrib.setdefault("attr.name", key.get("id", ""))
    keys, defaults = reader.find_graphml_keys(root)
    for data in root.iter(f"{_GRAPHML}data"):  # Neo4j does not declare all of its keys.
        keys.setdefault(data.get("key"), {"name": data.get("key"), "type": str})
        if keys[data.get("key")]["type"] is not str and not (data.text or "").strip():
            data.text = None
    network = nx.MultiDiGraph()
    for kind in ("node", "edge"):
        own = (key for key in defaults if keys[key]["for"] in (kind, "all"))
        network.graph[f"{kind}_default"] = {keys[key]["name"]: defaults[key] for key in own}
    for node in root.iter(f"{_GRAPHML}node"):
        if node.attrib["id"] in network:
            raise ValueError(f"two nodes have the id {node.attrib['id']!r}")
        network.add_nodes_from([(node.attrib["id"], reader.decode_data_elements(keys, node))])
    edges = []
    for graph in root.iter(f"{_GRAPHML}graph"):
        usual = str(graph.get("edgedefault") == "directed")
        for edge in graph.iterfind(f"{_GRAPHML}edge"):
            directed = edge.get("directed", usual).lower() in ("true", "1")
            ends = edge.attrib["source"], edge.attrib["target"]
            edges.append((*ends, reader.decode_data_elements(keys, edge), directed))
    if edges and not any(directed for *_, directed in edges):
        network = nx.MultiGraph(network)
    for source, target, data, directed in edges:
        network.add_edges_from([(source, target, data)])
        if network.is_directed() and not directed and source != target:
            network.add_edges_from([(target, source, data)])
    return network


def _gexf(root: ElementTree.Element) -> Any:
    """NetworkX takes mixed directions only as the mutual edges of a directed graph."""
    (graph,) = root.iterfind("{*}graph")
    usual, edges = graph.get("defaultedgetype", "undirected"), graph.findall(".//{*}edge")
    directed = any(edge.get("type", usual) == "directed" for edge in edges)
    graph.set("defaultedgetype", "directed" if directed else "undirected")
    for number, edge in enumerate(edges):
        mutual = edge.attrib.pop("type", usual) != "directed" and directed
        edge.attrib |= {"id": str(number)} | ({"type": "mutual"} if mutual else {})
        edge.attrib.setdefault("weight", "1")
    network = nx.read_gexf(BytesIO(ElementTree.tostring(root)))
    repeats_ids = all(label in (node, None) for node, label in network.nodes(data="label"))
    for _, attributes in network.nodes(data=True):
        for name in ("viz", *["label"] * repeats_ids):
            attributes.pop(name, None)
    return network


def _gml(text: str) -> Any:
    """Most writers repeat edges without saying so, and NetworkX reads 1e-05 as 1."""

    def respelt(value: re.Match[str]) -> str:
        return f"{value[1]}.0" if value[1] else value[2].upper() if value[2] else value[0]

    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", _GML_VALUE.sub(respelt, text), count=1)
    return nx.parse_gml(text, label=None)


def _named_by_labels(network: Any, settings: ReadSettings) -> Any:
    """GML numbers its nodes and keeps their names under `label`."""
    names = nx.get_node_attributes(network, "label")
    if "label" in (settings.label, settings.id) or len({*map(str, names.values())}) < len(network):
        return network
    for node, name in names.items():
        del network.nodes[node]["label"]
        names[node] = str(name)
    return nx.relabel_nodes(network, names)


def _node_link(text: str) -> Any:
    data = json.loads(text)
    links = next((key for key in ("edges", "links") if key in data), None)
    if not isinstance(data, dict) or "nodes" not in data or links is None:
        raise ValueError('a graph in JSON is node-link data, with "nodes" and "links" or "edges"')
    nodes, ends = (
        data["nodes"],
        [(link, end) for link in data[links] for end in ("source", "target")],
    )
    if not all(end in link for link, end in ends):
        raise ValueError(f'each of the "{links}" needs a "source" and a "target"')
    key = _naming_key(nodes, {link[end] for link, end in ends if isinstance(link[end], str)})
    ids = [node.get(key, place) for place, node in enumerate(nodes)]
    spelt = {str(node): node for node in ids}
    if len(spelt) < len(ids):
        raise ValueError("two nodes have the same id")
    # D3 and early NetworkX refer to named nodes by their places.
    named = not any(isinstance(node, int | float) or str(node).isdecimal() for node in ids)
    for link, end in ends:
        node = link[end]
        link[end] = ids[node] if named and type(node) is int else spelt.get(str(node), node)
    return nx.node_link_graph(data | {"multigraph": True}, directed=True, edges=links, name=key)


def _naming_key(nodes: list[dict[str, Any]], names: set[str]) -> str:
    """Where nodes have no `id`, the attribute that the links call them by, such as `name`."""
    if not nodes or "id" in nodes[0]:
        return "id"
    shared = {key: len(names & {str(node.get(key)) for node in nodes}) for key in nodes[0]}
    return max(shared, key=shared.__getitem__) if any(shared.values()) else "id"


_MALFORMED = (TypeError, AttributeError, RuntimeError)
_XML_READERS = {".graphml": _graphml, ".gexf": _gexf}
_TEXT_READERS: dict[str, Callable[[str], Any]] = {
    ".gml": _gml,
    ".json": _node_link,
    ".adjlist": lambda text: parse_adjacency_list(text, relations=False),
    ".sif": lambda text: parse_adjacency_list(text, relations=True),
}
