// Shows the profile that flamegraph.c appends to the page. The renderer gets only the boxes that
// are wide enough to see at the present zoom, so a large profile is as quick as a small one.
"use strict";

const ROW_HEIGHT = 18;
const LETTER_WIDTH = 7; // a generous mean
const THINNEST_BOX = 1; // in pixels
const ROOT_FRAME = {name: "all", kind: "none"};

// Hue and saturation.
const COLORS = {
	program: [22, 92],
	library: [46, 85],
	kernel: [215, 75],
	inlined: [165, 45],
	none: [0, 0],
};
const MATCH_COLOR = "#ee82ee";

const element = id => document.getElementById(id);
const number = count => count.toLocaleString("en-US");
const percent = (part, whole) => (100 * part / whole).toFixed(2) + "%";

// Returns the call tree's nodes, the root first and each parent before its children.
function readNodes({frames, nodes: numbers}) {
	const nodes = [{frame: ROOT_FRAME, own: 0, total: 0, callees: []}];
	for (let i = 0; i < numbers.length; i += 3) {
		const caller = nodes[numbers[i]], own = numbers[i + 2];
		const node = {frame: frames[numbers[i + 1]], caller, own, total: own, callees: []};
		caller.callees.push(node);
		nodes.push(node);
	}
	for (let i = nodes.length - 1; i; i--)
		nodes[i].caller.total += nodes[i].total;
	return nodes;
}

// A box has a frame, a total, the box that it stands on, and a way to list those that stand on it.
function calleeBox(node, base) {
	const box = {frame: node.frame, total: node.total, own: node.own, base};
	box.list = () => node.callees.map(callee => calleeBox(callee, box));
	return box;
}

// Each of `paths` is a count, and the next node on the way from where it ran to the root.
function callerBox(frame, paths, base) {
	const box = {frame, total: paths.reduce((sum, path) => sum + path.count, 0), base};
	box.list = () => {
		const groups = new Map();
		for (const {node, count} of paths) {
			if (!node.caller)
				continue;
			if (!groups.has(node.frame))
				groups.set(node.frame, []);
			groups.get(node.frame).push({node: node.caller, count});
		}
		return Array.from(groups, ([caller, group]) => callerBox(caller, group, box));
	};
	return box;
}

function rootBox(nodes, inverted) {
	if (!inverted)
		return calleeBox(nodes[0]);
	const leaves = nodes.filter(node => node.own);
	return callerBox(ROOT_FRAME, leaves.map(node => ({node, count: node.own})));
}

const labelOf = frame => frame.inlined ? frame.name + " (inlined)" : frame.name;

// The scopes within template arguments and parameters are not the name's own.
function scopesOf(label) {
	const scopes = [];
	let depth = 0;
	for (const piece of label.split("::")) {
		scopes.push(depth > 0 ? scopes.pop() + "::" + piece : piece);
		depth += piece.split(/[<(]/).length - piece.split(/[>)]/).length;
	}
	return scopes;
}

// Drops outer scopes, since the end of a C++ or Rust name says most.
function fitLabel(label, width) {
	const scopes = scopesOf(label);
	while (scopes.length > 1 && (scopes.join("::").length + 1) * LETTER_WIDTH > width)
		scopes.shift();
	return scopes.join("::");
}

// The renderer's form of a box and of all above it that total at least `least`, widest first.
function visibleTree(box, least) {
	box.above ??= box.list().sort((a, b) => b.total - a.total);
	const children = box.above.filter(child => child.total >= least);
	return {
		box,
		name: labelOf(box.frame),
		value: box.total,
		children: children.map(child => visibleTree(child, least)),
	};
}

function zoomedTree(focus, width) {
	let tree = visibleTree(focus, focus.total * THINNEST_BOX / width);
	for (let box = focus.base; box; box = box.base)
		tree = {box, name: labelOf(box.frame), value: focus.total, fade: true, children: [tree]};
	return tree;
}

function colorOf({name, kind, inlined}) {
	const [hue, saturation] = COLORS[inlined ? "inlined" : kind];
	const hash = Array.from(name).reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 1009, 0);
	return `hsl(${hue + hash % 13 - 6}, ${saturation}%, ${(kind == "none" ? 80 : 66) + hash % 11}%)`;
}

const fillOf = ({data: {box: {frame}}}) => frame.matches ? MATCH_COLOR : frame.color ??= colorOf(frame);

// Throws a SyntaxError for a bad pattern.
function matcherOf(query) {
	if (!/^\/.+\/$/.test(query))
		return name => query != "" && name.toLowerCase().includes(query.toLowerCase());
	const pattern = new RegExp(query.slice(1, -1));
	return name => pattern.test(name);
}

// What ran in or under a match, counted once however many matches its stack has.
function matchedTotal(nodes) {
	let total = 0;
	for (const node of nodes) {
		node.underMatch = node.caller?.underMatch || node.frame.matches;
		total += node.underMatch ? node.own : 0;
	}
	return total;
}

function showHeading({programs, unit, event, notes, omissions, frames}, total) {
	const heading = programs.join(", ") || "Flame graph";
	document.title = document.querySelector("h1").textContent = heading;
	element("total").textContent = `${number(total)} ${unit}` + (event ? ` of ${event}` : "");
	element("notes").textContent = notes.join(" ");
	for (const omission of omissions)
		element("omissions").appendChild(document.createElement("li")).textContent = omission;
	const kinds = new Set(frames.map(frame => frame.inlined ? "inlined" : frame.kind));
	for (const kind of Object.keys(COLORS).filter(kind => kind != "none" && kinds.has(kind))) {
		const swatch = element("legend").appendChild(document.createElement("span"));
		swatch.textContent = kind;
		swatch.style.background = colorOf({name: kind, kind});
	}
}

class Viewer {
	constructor(profile) {
		this.profile = profile;
		this.nodes = readNodes(profile);
		this.total = this.nodes[0].total;
		showHeading(profile, this.total);
		element("search").addEventListener("input", () => this.search());
		element("inverted").addEventListener("change", () => this.restart());
		element("reset").addEventListener("click", () => this.zoom(this.root));
		addEventListener("resize", () => this.draw());
		this.restart();
		this.search(); // a reload can keep the field's text
	}

	restart() {
		this.inverted = element("inverted").checked;
		element("graph").classList.toggle("inverted", this.inverted);
		this.root = rootBox(this.nodes, this.inverted);
		this.zoom(this.root);
	}

	zoom(box) {
		this.focus = box;
		element("reset").disabled = box == this.root;
		this.draw();

		// Keep the box in sight, with a few of the rows that it stands on.
		let rows = 0;
		for (let base = box.base; base; base = base.base)
			rows++;
		const main = document.querySelector("main");
		const offset = Math.max(rows * ROW_HEIGHT - main.clientHeight / 4, 0);
		main.scrollTop = this.inverted ? offset : main.scrollHeight - main.clientHeight - offset;
	}

	search() {
		let matches = () => false, problem;
		const query = element("search").value;
		try {
			matches = matcherOf(query);
		} catch {
			problem = "Not a valid pattern";
		}
		for (const frame of this.profile.frames)
			frame.matches = matches(frame.name);
		const share = percent(matchedTotal(this.nodes), this.total);
		element("matches").textContent = problem ?? (query && `${share} matched`);
		d3.selectAll("#graph rect").attr("fill", fillOf);
	}

	describe({frame, total, own}) {
		const where = frame.kind == "none" ? "" : ` in ${frame.binary}`;
		const itself = own ? `; ${percent(own, this.total)} in itself` : "";
		return `${labelOf(frame)}${where}: ${number(total)} ${this.profile.unit}, ` +
			percent(total, this.total) + itself;
	}

	draw() {
		const width = element("graph").clientWidth;
		const showDetails = text => element("details").textContent = text ?? this.describe(this.focus);
		element("graph").replaceChildren();
		const chart = flamegraph.default()
			.width(width)
			.cellHeight(ROW_HEIGHT)
			.inverted(this.inverted)
			.setLabelHandler(({data}) => this.describe(data.box))
			.setDetailsHandler(showDetails)
			.setColorMapper(fillOf)
			.onClick(({data}) => this.zoom(data.box));
		const graph = d3.select("#graph").datum(zoomedTree(this.focus, width)).call(chart);

		// The renderer would animate every box anew.
		graph.selectAll("*").interrupt();
		const widthOf = ({x0, x1}) => (x1 - x0) * width;
		graph.selectAll("rect").attr("width", widthOf);
		graph.selectAll("div").text(node => fitLabel(node.data.name, widthOf(node)));
		showDetails();
	}
}

addEventListener("DOMContentLoaded", () => new Viewer(JSON.parse(element("profile").textContent)));
