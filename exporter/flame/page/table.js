// The table of functions.
/** @import {Cost, Func} from "./functions.js" */
import {byName} from "./functions.js";
import {append, brief, counted, element, exact, percent, signed} from "./text.js";

const ROWS_AT_A_TIME = 100;

/**
 * @typedef {object} Column
 * @property {string} id in the page's address
 * @property {string} title
 * @property {(cost: Cost) => number} of
 * @property {boolean} [isChange]
 */

/** @type {Column[]} */
const COSTS = [
	{id: "own", title: "Own", of: cost => cost.own},
	{id: "inclusive", title: "Inclusive", of: cost => cost.total},
];

/** @type {Column[]} */
const CHANGES = [
	{id: "own-old", title: "Own old", of: cost => cost.oldOwn},
	{id: "own-new", title: "Own new", of: cost => cost.own},
	{id: "own", title: "Own change", of: cost => cost.own - cost.oldOwn, isChange: true},
	{id: "inclusive-old", title: "Inclusive old", of: cost => cost.oldTotal},
	{id: "inclusive-new", title: "Inclusive new", of: cost => cost.total},
	{id: "inclusive", title: "Inclusive change", of: cost => cost.total - cost.oldTotal, isChange: true},
];

/**
 * @typedef {object} TableListener
 * @property {(func: Func) => void} select
 * @property {(func: Func) => void} copy
 * @property {(sort: string, reversed: boolean) => void} sort
 */

export class Table {
	#body = element("rows", HTMLTableSectionElement);
	#more = element("more", HTMLButtonElement);
	/** @type {Map<string, HTMLElement>} */
	#headings = new Map();
	/** @type {Func[]} */
	#sorted = [];
	/** @type {Func[]} those that have rows */
	#shown = [];
	/** @type {Func | undefined} */
	#selected;
	#limit = ROWS_AT_A_TIME;
	#whole = 0;

	/** @param {boolean} compares @param {TableListener} listener */
	constructor(compares, listener) {
		this.columns = compares ? CHANGES : COSTS;
		this.listener = listener;
		for (const {id, title} of [...this.columns, {id: "name", title: "Function"}]) {
			const heading = append(element("headings", HTMLElement), "th", "", id === "name" ? "name" : "");
			append(heading, "button", title).addEventListener("click", () =>
				listener.sort(id, heading.ariaSort === (id === "name" ? "ascending" : "descending")),
			);
			this.#headings.set(id, heading);
		}
		this.#more.addEventListener("click", () => {
			const first = this.#limit;
			this.#limit += ROWS_AT_A_TIME;
			this.#fill();
			this.#focus(first);
		});
	}

	/**
	 * Changes rank by their size, so that the largest gains and losses come first.
	 * @param {Func[]} functions
	 * @param {number} whole
	 * @param {{sort: string, reversed: boolean}} order
	 */
	show(functions, whole, {sort, reversed}) {
		const id = this.#headings.has(sort) ? sort : "own";
		const of = this.columns.find(column => column.id === id)?.of;
		this.#sorted = [...functions].sort((a, b) => (of && Math.abs(of(b)) - Math.abs(of(a))) || byName(a, b));
		if (reversed) this.#sorted.reverse();
		for (const [key, heading] of this.#headings)
			heading.ariaSort = key !== id ? null : reversed === !of ? "descending" : "ascending";
		this.#whole = whole;
		this.#limit = ROWS_AT_A_TIME;
		this.#fill();
		element("functions", HTMLElement).scrollTop = 0;
	}

	/** @param {Func | undefined} func */
	select(func) {
		if (func === this.#selected) return;
		this.#selected = func;
		this.#fill();
		this.#body.querySelector("[aria-current]")?.scrollIntoView({block: "nearest"});
	}

	/** The selected function has a row even if it ranks below the others. */
	#fill() {
		const hadFocus = this.#body.contains(document.activeElement);
		this.#shown = this.#sorted.filter((func, rank) => rank < this.#limit || func === this.#selected);
		this.#body.replaceChildren();
		for (const [index, func] of this.#shown.entries()) this.#addRow(func, index);
		const current = Math.max(this.#selected ? this.#shown.indexOf(this.#selected) : 0, 0);
		if (this.#shown.length) this.#body.rows[current].tabIndex = 0;
		if (hadFocus) this.#focus(current);
		const rest = this.#sorted.length - this.#shown.length;
		this.#more.hidden = !rest;
		this.#more.textContent = `Show more (${counted(rest, "function", "functions")} left)`;
	}

	/** @param {Func} func @param {number} index */
	#addRow(func, index) {
		const row = append(this.#body, "tr");
		row.tabIndex = -1;
		if (func === this.#selected) row.ariaCurrent = "true";
		for (const {of, isChange} of this.columns) {
			const value = of(func);
			const color = isChange ? ["less", "", "more"][Math.sign(value) + 1] : "";
			const cell = append(row, "td", isChange ? signed(value, brief) : brief(value), color);
			cell.title = exact(value);
			if (this.columns === COSTS) append(cell, "span", ` ${percent(value, this.#whole)}`, "share");
		}
		const name = append(row, "td", func.name, "name");
		name.title = func.name;
		if (func.kind !== "none") append(name, "span", ` ${func.binary}`, "quiet");
		row.addEventListener("click", () => this.listener.select(func));
		row.addEventListener("keydown", event => this.#press(event, index));
	}

	/** Tab stops at one row only, and the arrows move that stop. @param {number} index */
	#focus(index) {
		const {rows} = this.#body;
		const target = rows[Math.max(Math.min(index, rows.length - 1), 0)];
		for (const row of rows) row.tabIndex = row === target ? 0 : -1;
		target?.focus();
	}

	/** @param {KeyboardEvent} event @param {number} index */
	#press(event, index) {
		if (event.altKey || event.ctrlKey || event.metaKey) return;
		const steps = {ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity};
		const step = new Map(Object.entries(steps)).get(event.key);
		if (step) this.#focus(index + step);
		else if (event.key === "Enter" || event.key === " ") this.listener.select(this.#shown[index]);
		else if (event.key === "c") this.listener.copy(this.#shown[index]);
		else return;
		event.preventDefault();
	}
}
