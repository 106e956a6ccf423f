// Every action changes the view, and the whole page follows from the view.
/** @import {View} from "./address.js" */
/** @import {Profile} from "./data.js" */
/** @import {Func} from "./functions.js" */
/** @import {Scene} from "./graph.js" */
/** @import {Found} from "./search.js" */
/** @import {Box} from "./tree.js" */
import {readAddress, writeAddress} from "./address.js";
import {Controls} from "./controls.js";
import {readProfiles} from "./data.js";
import {copyName, showBox, showFunction, showProfiles, showTotal} from "./details.js";
import {Graph} from "./graph.js";
import {invert, mirror, oneForEachFunction} from "./inverted.js";
import {listScopes, programsOf} from "./scopes.js";
import {Searcher} from "./search.js";
import {Table} from "./table.js";
import {comparison, counted, element, exact, percent, setText} from "./text.js";
import {Tree} from "./tree.js";

/** A box that is stepped to gets at least this share of the width. */
const REVEALED_SHARE = 1 / 12;

/** @param {Box} box @returns {string[]} */
function zoomTo(box) {
	const [, ...path] = box.path();
	return path.map(({func}) => func.id);
}

class Page {
	view = readAddress();
	/** @type {Found?} null while a pattern is being tried */
	#found = null;
	/** @type {Box[]} of the call tree */
	#matches = [];
	/** @type {Set<Func>} */
	#matched = new Set();
	#summary = "";
	/** The letters of one search make one step of the history. */
	#isTyping = false;
	/** Asked for before a pattern's result came. */
	#pendingStep = 0;

	/** @param {Profile[]} profiles */
	constructor(profiles) {
		const programs = profiles.map(programsOf);
		const [weights, oldWeights = weights] = profiles.map(profile => profile.weights.map(({name}) => name));
		this.compares = profiles.length > 1;
		this.weights = weights.filter(name => oldWeights.includes(name));
		this.scopes = listScopes(profiles, programs);
		this.tree = new Tree(profiles, programs);
		this.root = this.tree.root;
		this.searcher = new Searcher(this.tree.functions.map(({name}) => name));
		this.controls = new Controls(this.scopes, this.weights, {
			change: change => this.change(change),
			type: search => this.type(search),
			step: by => this.step(by),
		});
		this.graph = new Graph(this.scene, {
			zoom: box => this.change({zoom: zoomTo(box), select: box.parent ? box.func.id : "", match: 0}, box),
			select: box => this.change({select: box.parent ? box.func.id : ""}, box),
			copy: box => copyName(box.func),
			describe: box => showBox(this.tree, box),
		});
		this.table = new Table(this.compares, {
			select: func => this.choose(func),
			copy: copyName,
			sort: (sort, reversed) => this.change({sort, reversed}),
		});
		element("copy", HTMLElement).addEventListener("click", () => this.selected && copyName(this.selected));
		addEventListener("popstate", () => this.#show(readAddress(), this.view));
		showProfiles(this.tree);
		this.#show(this.view, null);
	}

	get scope() {
		return this.scopes.find(({id}) => id === this.view.scope) ?? this.scopes[0];
	}

	get weight() {
		return this.weights.includes(this.view.weight) ? this.view.weight : this.weights[0];
	}

	get selected() {
		return this.tree.byId.get(this.view.select);
	}

	/** @returns {Scene} */
	get scene() {
		const {inverted, old} = this.view;
		const width = old && this.compares ? "oldTotal" : "total";
		let zoom = this.root.follow(this.view.zoom);
		while (zoom.parent && !zoom[width]) zoom = zoom.parent;
		return {zoom, inverted, compares: this.compares, width};
	}

	/** @param {Partial<View>} change @param {Box} [cursor] @param {boolean} [replaces] */
	change(change, cursor, replaces = false) {
		this.#show({...this.view, ...change}, this.view, cursor);
		writeAddress(this.view, replaces);
	}

	/** @param {string} search */
	type(search) {
		this.change({search, match: 0}, undefined, this.#isTyping && search !== "");
		this.#isTyping = search !== "";
	}

	/** @param {number} by */
	step(by) {
		const count = this.#matches.length;
		this.#pendingStep = this.#found ? 0 : by;
		if (!count) return;
		const from = this.#currentMatch ? this.view.match - 1 : Math.min(-by, 0);
		const index = (from + by + count) % count;
		this.#reveal(this.#matches[index], index + 1);
	}

	/** @param {Func} func */
	choose(func) {
		const [widest] = this.#boxesOf(new Set([func]));
		this.#reveal(widest, 0);
	}

	/** @param {Set<Func>} functions */
	#boxesOf(functions) {
		const boxes = this.tree.boxesOf(functions);
		return this.view.inverted ? oneForEachFunction(boxes) : boxes;
	}

	/** @param {Box} box of the call tree */
	#asDrawn(box) {
		return this.view.inverted ? mirror(this.root, box) : box;
	}

	get #currentMatch() {
		const match = this.#matches[this.view.match - 1];
		return match ? this.#asDrawn(match) : undefined;
	}

	/**
	 * Zooms no further than the box needs, and turns to the other profile if only that has it.
	 * @param {Box} target of the call tree
	 * @param {number} match
	 */
	#reveal(target, match) {
		const box = this.#asDrawn(target);
		const old = this.view.old ? box.oldTotal > 0 : !box.total;
		const width = old ? "oldTotal" : "total";
		const zoom = box.path().find(outer => box[width] >= REVEALED_SHARE * outer[width]) ?? box;
		this.change({zoom: zoomTo(zoom), old, select: box.func.id, match}, box);
	}

	/**
	 * Redoes only what the change of view calls for.
	 * @param {View} view
	 * @param {View?} before
	 * @param {Box} [cursor]
	 */
	#show(view, before, cursor) {
		/** @param {(keyof View)[]} keys */
		const differs = (...keys) => !before || keys.some(key => String(view[key]) !== String(before[key]));
		this.view = view;
		this.#isTyping = false;
		this.#pendingStep = 0;
		if (differs("scope", "weight")) this.tree.weigh(this.scope.threads, this.weight);
		if (differs("scope", "weight", "inverted"))
			this.root = view.inverted ? invert(this.tree) : this.tree.root;
		if (differs("search"))
			this.#found = this.searcher.find(view.search.trim(), found => this.#receive(found));
		if (differs("scope", "weight", "inverted", "search")) this.#findMatches();

		const {scene} = this;
		this.controls.show(view, this.scope, this.weight, scene.zoom !== this.root);
		showTotal(this.tree, this.weight, this.scope !== this.scopes[0]);
		showFunction(this.tree, this.selected, this.weight, view.old);
		setText("copied", "");
		if (differs("scope", "weight", "search", "sort", "reversed")) this.#listFunctions();
		this.table.select(this.selected);
		this.#showMatches();
		const target = cursor ?? this.#matchWithin(scene);
		if (differs("scope", "weight", "inverted", "old", "zoom")) this.graph.show(scene, target ?? scene.zoom);
		else if (target) this.graph.moveTo(target);
	}

	/** @param {Scene} scene */
	#matchWithin({zoom, width}) {
		const match = this.#currentMatch;
		return match?.[width] && match.path().includes(zoom) ? match : undefined;
	}

	/** @param {Found} found */
	#receive(found) {
		this.#found = found;
		this.#findMatches();
		this.#listFunctions();
		this.#showMatches();
		const match = this.#matchWithin(this.scene);
		if (match) this.graph.moveTo(match);
		if (this.#pendingStep) this.step(this.#pendingStep);
	}

	#findMatches() {
		const named = this.tree.functions.filter((_, i) => this.#found?.hits[i]);
		this.#matched = new Set(named.filter(func => func.ran));
		this.#matches = named.length ? this.#boxesOf(this.#matched) : [];
		if (!this.#found) this.#summary = "Searching…";
		else if (this.#found.problem) this.#summary = this.#found.problem;
		else if (!named.length) this.#summary = this.view.search.trim() && "No such function";
		else if (!this.#matches.length)
			this.#summary = `${counted(named.length, "function matches", "functions match")}, with no ${this.weight} here`;
		else this.#summary = this.#describeMatches();
	}

	#describeMatches() {
		const {total, oldTotal} = this.tree.costOf(this.#matched);
		const matches = counted(this.#matches.length, "match", "matches");
		const cost = this.compares ? comparison(oldTotal, total) : percent(total, this.root.total);
		return `${matches} in ${counted(this.#matched.size, "function", "functions")}: ${cost}`;
	}

	#showMatches() {
		const place = this.#currentMatch ? `${exact(this.view.match)} of ` : "";
		this.controls.showMatches(place + this.#summary, this.#matches.length > 0, !this.#found);
		this.graph.mark(this.#matched, this.selected);
	}

	#listFunctions() {
		const functions = this.view.search.trim()
			? [...this.#matched]
			: this.tree.functions.filter(func => func.ran);
		this.table.show(functions, this.root.total, this.view);
	}
}

new Page(readProfiles());
