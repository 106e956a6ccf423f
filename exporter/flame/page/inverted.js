// The inverted tree, in which callers stand on what they called. In full it would have a box for
// every frame of every stack, so each box makes its children only when they are needed.
/** @import {Func} from "./functions.js" */
/** @import {Tree} from "./tree.js" */
import {Box} from "./tree.js";

class CallerBox extends Box {
	/** @type {Box[]} where each of its stacks ends in the call tree */
	leaves = [];
	/** @type {Box[]} and the next box on that stack's way to the root */
	nextBoxes = [];
	/** @type {CallerBox[] | undefined} */
	#callers;

	/** @param {Box} leaf @param {Box} next */
	add(leaf, next) {
		this.leaves.push(leaf);
		this.nextBoxes.push(next);
		this.total += leaf.own;
		this.oldTotal += leaf.oldOwn;
	}

	children() {
		if (this.#callers) return this.#callers;
		/** @type {Map<Func, CallerBox>} */
		const callers = new Map();
		this.nextBoxes.forEach(({func, parent, inlined}, i) => {
			if (!parent) return;
			const caller = callers.get(func) ?? new CallerBox(func, this);
			callers.set(func, caller);
			caller.inlined &&= inlined;
			caller.add(this.leaves[i], parent);
		});
		this.#callers = [...callers.values()];
		return this.#callers;
	}
}

/** @param {Tree} tree @returns {Box} the root, for the tree as it is weighed now */
export function invert(tree) {
	const root = new CallerBox(tree.root.func, null);
	root.inlined = false;
	for (const box of tree.boxes) if (box.own || box.oldOwn) root.add(box, box);
	return root;
}

/**
 * @param {Box[]} boxes of the call tree, the widest first
 * @returns {Box[]} one for each function: where it ran itself, if it did
 */
export function oneForEachFunction(boxes) {
	/** @type {Map<Func, Box>} */
	const chosen = new Map();
	for (const box of boxes) {
		const {func} = box;
		if (!chosen.has(func) && (box.own || box.oldOwn || !(func.own || func.oldOwn))) chosen.set(func, box);
	}
	return [...chosen.values()].sort((a, b) => b.func.own - a.func.own);
}

/**
 * @param {Box} root of the inverted tree
 * @param {Box} box of the call tree
 * @returns {Box} its function in the inverted tree, on what ran in it or in its widest callees
 */
export function mirror(root, box) {
	const ids = [box.func.id];
	for (let leaf = box; !leaf.own && !leaf.oldOwn; ids.push(leaf.func.id))
		leaf = leaf.callees.reduce((a, b) => ((b.total - a.total || b.oldTotal - a.oldTotal) > 0 ? b : a));
	return root.follow(ids.reverse());
}
