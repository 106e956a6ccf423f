// Draws the boxes that are wide enough to see, and lets the pointer and the keyboard move over them.
/** @import {Func} from "./functions.js" */
/** @import {Box} from "./tree.js" */
import {byName} from "./functions.js";
import {append, element, shorten} from "./text.js";

const ROW_HEIGHT = 18; // as in page.css
const LETTER_WIDTH = 6.6; // a generous mean
const THINNEST_BOX = 1 / 800; // of the width
const MOST_BOXES = 8000;

/**
 * @typedef {object} Scene
 * @property {Box} zoom
 * @property {boolean} inverted
 * @property {boolean} compares
 * @property {"total" | "oldTotal"} width
 */

/**
 * @typedef {object} GraphListener
 * @property {(box: Box) => void} zoom
 * @property {(box: Box) => void} select
 * @property {(box: Box) => void} copy
 * @property {(box: Box) => string} describe shows the box's figures, and returns them
 */

/**
 * @typedef {object} Placed
 * @property {Box} box
 * @property {number} left
 * @property {number} share of the width
 * @property {{left: number, share: number}} [thin] the span of its children that are too thin to draw
 */

/** @param {Box} box @param {Scene} scene @returns {Box[]} its children from left to right */
function inOrder(box, {width}) {
	return box
		.children()
		.filter(child => child[width])
		.sort((a, b) => b[width] - a[width] || byName(a.func, b.func));
}

/**
 * @param {Scene} scene
 * @param {Set<Box>} needed boxes to place however thin they are
 * @param {number} thinnest
 * @returns {Placed[]} each before its children
 */
function layOut(scene, needed, thinnest) {
	const {zoom, width} = scene;
	/** @type {Placed[]} */
	const placed = zoom.path().map(box => ({box, left: 0, share: 1}));
	for (let i = zoom.depth; i < placed.length; i++) {
		if (placed.length > MOST_BOXES + needed.size && thinnest < 1) return layOut(scene, needed, 2 * thinnest);
		let {left} = placed[i];
		for (const box of inOrder(placed[i].box, scene)) {
			const share = box[width] / zoom[width];
			if (share >= thinnest || needed.has(box)) placed.push({box, left, share});
			if (share < thinnest) {
				const thin = placed[i].thin ?? {left, share: 0};
				thin.share += share;
				placed[i].thin = thin;
			}
			left += share;
		}
	}
	return placed;
}

/**
 * @param {Box} box
 * @param {boolean} compares
 * @returns {[string, number]} a class of page.css, and how strong its colour is, from 0 to 1
 */
function colorOf({func, inlined, total, oldTotal}, compares) {
	if (compares) {
		const change = (total - oldTotal) / (Math.max(total, oldTotal) || 1);
		return [["shrank", "same", "grew"][Math.sign(change) + 1], Math.sqrt(Math.abs(change))];
	}
	let hash = 0;
	for (let i = 0; i < Math.min(func.name.length, 64); i++)
		hash = (31 * hash + func.name.charCodeAt(i)) % 1009;
	return [inlined ? "inlined" : func.kind, (hash % 11) / 10];
}

export class Graph {
	#scroller = element("graph", HTMLElement);
	#area = element("boxes", HTMLElement);
	/** @type {Map<Box, HTMLElement>} */
	#elements = new Map();
	/** @type {Map<EventTarget?, Placed>} */
	#placed = new Map();
	/** @type {Set<Func>} */
	#matches = new Set();
	/** @type {Func | undefined} */
	#selected;

	/** @param {Scene} scene @param {GraphListener} listener */
	constructor(scene, listener) {
		this.scene = scene;
		this.cursor = scene.zoom;
		this.listener = listener;
		this.#area.addEventListener("click", ({target}) => {
			const box = this.#placed.get(target)?.box;
			if (box) listener.zoom(box);
		});
		// Unlike mouseover, this does not fire when the keyboard brings a box under a resting pointer.
		this.#area.addEventListener("mousemove", ({target}) => {
			const box = this.#placed.get(target)?.box;
			if (box && target instanceof HTMLElement) target.title = listener.describe(box);
		});
		this.#scroller.addEventListener("mouseleave", () => listener.describe(this.cursor));
		this.#scroller.addEventListener("keydown", event => this.#press(event));
		new ResizeObserver(() => this.#label()).observe(this.#scroller);
	}

	/** @param {Scene} scene @param {Box} cursor */
	show(scene, cursor) {
		this.scene = scene;
		this.#scroller.classList.toggle("inverted", scene.inverted);
		this.#draw(cursor);
		// A few of the rows that the zoomed box stands on stay in sight.
		const offset = Math.max(scene.zoom.depth * ROW_HEIGHT - this.#scroller.clientHeight / 4, 0);
		this.#scroller.scrollTop = scene.inverted ? offset : -offset;
		this.moveTo(cursor);
	}

	/** @param {Set<Func>} matches @param {Func | undefined} selected */
	mark(matches, selected) {
		this.#matches = matches;
		this.#selected = selected;
		for (const [{func}, div] of this.#elements) {
			div.classList.toggle("match", matches.has(func));
			div.classList.toggle("selected", func === selected);
		}
	}

	/** @param {Box} box */
	moveTo(box) {
		if (!this.#elements.has(box)) this.#draw(box);
		const previous = this.#elements.get(this.cursor);
		for (const name of ["id", "aria-label", "aria-selected"]) previous?.removeAttribute(name);
		this.cursor = box;
		const div = this.#elements.get(box);
		if (!div) return;
		const ariaLabel = this.listener.describe(box);
		Object.assign(div, {id: "cursor", ariaLabel, ariaSelected: "true", ariaHidden: null});
		this.#scroller.ariaActiveDescendantElement = div;
		div.scrollIntoView({block: "nearest"});
	}

	/** @param {Box} cursor */
	#draw(cursor) {
		const {zoom, inverted, compares} = this.scene;
		const placed = layOut(this.scene, new Set(cursor.path()), THINNEST_BOX);
		this.#elements.clear();
		this.#placed.clear();
		this.#area.replaceChildren();
		this.#area.style.height = `${(placed[placed.length - 1].box.depth + 2) * ROW_HEIGHT}px`;
		/** @type {(span: {left: number, share: number}, depth: number, className: string) => HTMLElement} */
		const add = ({left, share}, depth, className) => {
			const div = append(this.#area, "div", "", className);
			div.style.left = `${100 * left}%`;
			div.style.width = `${100 * share}%`;
			div.style[inverted ? "top" : "bottom"] = `${depth * ROW_HEIGHT}px`;
			return div;
		};
		for (const place of placed) {
			const {box, thin} = place;
			if (thin && thin.share > 4 * THINNEST_BOX)
				Object.assign(add(thin, box.depth + 1, "thin"), {title: "Too thin to draw", ariaHidden: "true"});
			const [color, strength] = colorOf(box, compares);
			const div = add(place, box.depth, box.depth < zoom.depth ? `${color} outside` : color);
			div.classList.toggle("wide", place.share > 3 * THINNEST_BOX);
			div.style.setProperty("--strength", String(strength));
			Object.assign(div, {role: "treeitem", ariaLevel: box.depth + 1});
			this.#elements.set(box, div);
			this.#placed.set(div, place);
		}
		this.mark(this.#matches, this.#selected);
		this.#label();
	}

	#label() {
		const allLetters = this.#scroller.clientWidth / LETTER_WIDTH;
		for (const [box, div] of this.#elements) {
			const letters = allLetters * (this.#placed.get(div)?.share ?? 0);
			const name = box.inlined ? `${box.func.name} (inlined)` : box.func.name;
			const label = letters < 4 ? "" : shorten(name, letters - 1);
			if (div.textContent !== label) div.textContent = label;
			div.ariaHidden = label || div.id ? null : "true";
		}
	}

	/** @param {string} key @returns {Box | null | undefined} undefined if the key is not for moving */
	#neighbor(key) {
		const {cursor, scene} = this;
		const isAbove = cursor.depth > scene.zoom.depth;
		const row = isAbove && cursor.parent ? inOrder(cursor.parent, scene) : [cursor];
		const child =
			cursor.depth < scene.zoom.depth ? scene.zoom.path()[cursor.depth + 1] : inOrder(cursor, scene)[0];
		return new Map([
			[scene.inverted ? "ArrowDown" : "ArrowUp", child ?? null],
			[scene.inverted ? "ArrowUp" : "ArrowDown", cursor.parent],
			["ArrowLeft", row[row.indexOf(cursor) - 1] ?? null],
			["ArrowRight", row[row.indexOf(cursor) + 1] ?? null],
			["Home", scene.zoom],
		]).get(key);
	}

	/** @param {KeyboardEvent} event */
	#press(event) {
		if (event.altKey || event.ctrlKey || event.metaKey) return;
		const neighbor = this.#neighbor(event.key);
		if (neighbor !== undefined) this.moveTo(neighbor ?? this.cursor);
		else if (event.key === "Enter") this.listener.zoom(this.cursor);
		else if (event.key === " ") this.listener.select(this.cursor);
		else if (event.key === "c") this.listener.copy(this.cursor);
		else if (event.key === "Escape") this.listener.zoom(this.cursor.path()[0]);
		else return;
		event.preventDefault();
	}
}
