// The controls above the graph. They report changes, and show only what the view says.
/** @import {View} from "./address.js" */
/** @import {Scope} from "./scopes.js" */
import {append, element} from "./text.js";

/**
 * @typedef {object} ControlsListener
 * @property {(change: Partial<View>) => void} change
 * @property {(search: string) => void} type
 * @property {(by: number) => void} step
 */

export class Controls {
	#scope = element("scope", HTMLSelectElement);
	#weight = element("weight", HTMLSelectElement);
	#widths = element("widths", HTMLSelectElement);
	#inverted = element("inverted", HTMLInputElement);
	#table = element("table", HTMLInputElement);
	#search = element("search", HTMLInputElement);
	#reset = element("reset", HTMLButtonElement);

	/** @param {Scope[]} scopes @param {string[]} weights @param {ControlsListener} listener */
	constructor(scopes, weights, {change, type, step}) {
		for (const group of new Set(scopes.map(scope => scope.group))) {
			const parent = group ? Object.assign(append(this.#scope, "optgroup"), {label: group}) : this.#scope;
			for (const {id, label} of scopes.filter(scope => scope.group === group))
				append(parent, "option", label).value = id;
		}
		for (const weight of weights) append(this.#weight, "option", weight);
		this.#scope.hidden = scopes.length < 2;
		this.#weight.hidden = weights.length < 2;

		this.#scope.addEventListener("change", () => change({scope: this.#scope.value, match: 0}));
		this.#weight.addEventListener("change", () => change({weight: this.#weight.value, match: 0}));
		this.#widths.addEventListener("change", () => change({old: this.#widths.value === "old", match: 0}));
		this.#inverted.addEventListener("change", () =>
			change({inverted: this.#inverted.checked, zoom: [], match: 0}),
		);
		this.#table.addEventListener("change", () => change({graphOnly: !this.#table.checked}));
		this.#reset.addEventListener("click", () => change({zoom: [], match: 0}));
		element("previous", HTMLElement).addEventListener("click", () => step(-1));
		element("next", HTMLElement).addEventListener("click", () => step(1));
		this.#search.addEventListener("input", () => type(this.#search.value));
		this.#search.addEventListener("keydown", ({key, shiftKey}) => {
			if (key === "Enter") step(shiftKey ? -1 : 1);
			if (key === "Escape") type("");
		});
		addEventListener("keydown", event => {
			if (event.key !== "/" || event.target === this.#search || event.ctrlKey || event.metaKey) return;
			event.preventDefault();
			this.#search.focus();
			this.#search.select();
		});
	}

	/** @param {View} view @param {Scope} scope @param {string} weight @param {boolean} isZoomed */
	show(view, scope, weight, isZoomed) {
		this.#scope.value = scope.id;
		this.#weight.value = weight;
		this.#widths.value = view.old ? "old" : "new";
		this.#inverted.checked = view.inverted;
		this.#table.checked = !view.graphOnly;
		if (this.#search.value !== view.search) this.#search.value = view.search;
		// A button that is disabled outright would lose the keyboard's focus.
		this.#reset.ariaDisabled = String(!isZoomed);
		element("panel", HTMLElement).hidden = view.graphOnly;
	}

	/** @param {string} summary @param {boolean} canStep @param {boolean} isBusy */
	showMatches(summary, canStep, isBusy) {
		Object.assign(element("matches", HTMLElement), {textContent: summary, ariaBusy: String(isBusy)});
		for (const id of ["previous", "next"]) element(id, HTMLElement).ariaDisabled = String(!canStep);
	}
}
