// One call tree for all threads of all profiles, weighed anew for each choice of threads and weight.
/** @import {Profile, Thread} from "./data.js" */
import {Cost, Func, identify, matchFunctions} from "./functions.js";
import {threadsOfNodes} from "./scopes.js";

/** A function under one stack of callers. */
export class Box extends Cost {
	/** @type {Box[]} */
	callees = [];
	inlined = true; // in all the stacks that meet here

	/** @param {Func} func @param {Box?} parent */
	constructor(func, parent) {
		super();
		this.func = func;
		this.parent = parent;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
	}

	/** @returns {Box[]} the boxes that stand on this one, in no order */
	children() {
		return this.callees;
	}

	/** @returns {Box[]} from the root to this one */
	path() {
		const boxes = [];
		for (let box = /** @type {Box?} */ (this); box; box = box.parent) boxes.push(box);
		return boxes.reverse();
	}

	/** @param {string[]} ids @returns {Box} the box that they lead to, or the last one on the way */
	follow(ids) {
		let box = /** @type {Box} */ (this);
		for (const id of ids) {
			const next = box.children().find(child => child.func.id === id && child.ran);
			if (!next) break;
			box = next;
		}
		return box;
	}
}

/**
 * @param {string[][]} programs by profile and thread
 * @returns {Map<string, Func>} a made-up caller for each, if all profiles have the same several
 */
function programCallers(programs) {
	const names = new Set(programs.flat());
	if (names.size < 2 || programs.some(own => new Set(own).size < names.size)) return new Map();
	return new Map([...names].map(name => [name, new Func({name, binary: "", kind: "process"})]));
}

export class Tree {
	root = new Box(new Func({name: "all", binary: "", kind: "none"}), null);
	/** Each comes after its parent. */
	boxes = [this.root];

	/** @param {Profile[]} profiles @param {string[][]} programs by profile and thread */
	constructor(profiles, programs) {
		const functions = matchFunctions(profiles);
		const callers = programCallers(programs);
		this.profiles = profiles;
		this.functions = [...new Set(functions.flat())];
		this.byId = identify([...this.functions, ...callers.values()]);
		this.root.inlined = false;

		/** @type {Map<Func, Map<Box, Box>>} */
		const known = new Map([...this.byId.values()].map(func => [func, new Map()]));
		/** @type {(parent: Box, func: Func, inlined: boolean) => Box} */
		const enter = (parent, func, inlined) => {
			let box = known.get(func)?.get(parent);
			if (!box) {
				box = new Box(func, parent);
				known.get(func)?.set(parent, box);
				parent.callees.push(box);
				this.boxes.push(box);
			}
			box.inlined &&= inlined;
			return box;
		};
		this.boxesOfNodes = profiles.map(({parents, nodes}, side) => {
			/** @type {Box[]} */
			const boxes = [];
			nodes.forEach((node, i) => {
				const func = parents[i] ? functions[side][node >> 1] : callers.get(programs[side][node]);
				const parent = parents[i] ? boxes[i - parents[i]] : this.root;
				boxes.push(func ? enter(parent, func, parents[i] > 0 && node % 2 === 1) : parent);
			});
			return boxes;
		});
	}

	/**
	 * Sets the cost of every box and function.
	 * @param {Set<Thread>} chosen
	 * @param {string} weight
	 */
	weigh(chosen, weight) {
		for (const box of this.boxes) box.clear();
		this.profiles.forEach((profile, side) => {
			const isChosen = profile.threads.map(thread => chosen.has(thread));
			const own = profile.weights.find(({name}) => name === weight)?.own ?? [];
			threadsOfNodes(profile).forEach((thread, i) => {
				if (isChosen[thread]) this.boxesOfNodes[side][i][side ? "oldOwn" : "own"] += own[i];
			});
		});
		for (let i = this.boxes.length; i--; ) {
			const box = this.boxes[i];
			box.total += box.own;
			box.oldTotal += box.oldOwn;
			if (box.parent) {
				box.parent.total += box.total;
				box.parent.oldTotal += box.oldTotal;
			}
		}
		this.#weighFunctions();
	}

	/** Only the outermost box of a recursion adds to its function's total. */
	#weighFunctions() {
		for (const func of [this.root.func, ...this.byId.values()]) func.clear();
		/** @type {Map<Func, Box?>} */
		const outermost = new Map();
		/** @type {Box[]} */
		const callers = [];
		const pending = [this.root];
		for (let box = pending.pop(); box; box = pending.pop()) {
			const {func} = box;
			const outer = outermost.get(func);
			callers[box.depth] = box;
			if (!outer || outer.depth >= box.depth || callers[outer.depth] !== outer) {
				outermost.set(func, box);
				func.total += box.total;
				func.oldTotal += box.oldTotal;
			}
			func.own += box.own;
			func.oldOwn += box.oldOwn;
			for (const callee of box.callees) if (callee.ran) pending.push(callee);
		}
	}

	/** @param {Set<Func>} functions @returns {Cost} what ran in or under any of them, counted once */
	costOf(functions) {
		const cost = new Cost();
		const pending = [this.root];
		for (let box = pending.pop(); box; box = pending.pop()) {
			if (functions.has(box.func)) {
				cost.total += box.total;
				cost.oldTotal += box.oldTotal;
			} else {
				for (const callee of box.callees) pending.push(callee);
			}
		}
		return cost;
	}

	/** @param {Set<Func>} functions @returns {Box[]} their boxes, the widest first */
	boxesOf(functions) {
		const boxes = this.boxes.filter(box => box.ran && functions.has(box.func));
		return boxes.sort((a, b) => b.total - a.total || b.oldTotal - a.oldTotal);
	}
}
