// The functions of the profiles, their costs, and their source lines.
/** @import {Frame, Profile} from "./data.js" */

/** What ran in something, and in or under it. The old figures are 0 outside a comparison. */
export class Cost {
	own = 0;
	total = 0;
	oldOwn = 0;
	oldTotal = 0;

	clear() {
		this.own = this.total = this.oldOwn = this.oldTotal = 0;
	}

	get ran() {
		return this.total > 0 || this.oldTotal > 0;
	}
}

export class Func extends Cost {
	/** @type {number[][]} its frames in each profile */
	frames = [[], []];
	source = "";

	/** @param {Frame} frame */
	constructor({name, binary, kind}) {
		super();
		this.name = name;
		this.binary = binary;
		this.kind = kind;
		this.id = name; // in the page's address
	}
}

/** @param {Func} a @param {Func} b */
export const byName = (a, b) => Number(a.name > b.name) - Number(a.name < b.name);

/**
 * @param {Frame[]} frames
 * @param {Frame[]} others
 * @returns {Map<string | undefined, string?>} by symbol, the only name that `others` lacks
 */
function unmatchedNames(frames, others) {
	const taken = new Set(others.map(frame => frame.name));
	const names = new Map();
	for (const {name, symbol} of frames.filter(frame => !taken.has(frame.name)))
		names.set(symbol, names.has(symbol) ? null : name);
	return names;
}

/**
 * A name is only as long as its own profile needs, so `put` can be the other's `put(int)`.
 * @param {Profile[]} profiles
 * @returns {string[][]} for each frame of each profile, a key that is equal for one function
 */
function frameKeys([profile, old]) {
	if (!old) return [profile.frames.map((_, index) => String(index))];
	const added = unmatchedNames(profile.frames, old.frames);
	const removed = unmatchedNames(old.frames, profile.frames);
	return [
		profile.frames.map(frame => frame.name),
		old.frames.map(({name, symbol}) => (removed.get(symbol) === name && added.get(symbol)) || name),
	];
}

/**
 * @param {Profile[]} profiles
 * @returns {Func[][]} the function of each frame of each profile
 */
export function matchFunctions(profiles) {
	/** @type {Map<string, Func>} */
	const byKey = new Map();
	return frameKeys(profiles).map((keys, side) =>
		keys.map((key, index) => {
			const frame = profiles[side].frames[index];
			const func = byKey.get(key) ?? new Func(frame);
			byKey.set(key, func);
			func.frames[side].push(index);
			if (frame.file !== undefined)
				func.source ||= profiles[side].files[frame.file] + (frame.line ? `:${frame.line}` : "");
			return func;
		}),
	);
}

/**
 * Lengthens the ids of functions that share a name.
 * @param {Func[]} functions
 * @returns {Map<string, Func>} by id
 */
export function identify(functions) {
	const byId = new Map();
	for (const func of functions) {
		for (let copy = 1; byId.has(func.id); copy++)
			func.id = `${func.name} in ${func.binary}${copy > 1 ? ` ${copy}` : ""}`;
		byId.set(func.id, func);
	}
	return byId;
}

/**
 * @param {Profile} profile
 * @param {number[]} frames
 * @param {string} weight
 * @returns {{file: string, line: number, cost: number}[]} the hottest first
 */
export function hotLines({lines, files, weights}, frames, weight) {
	const column = 1 + weights.findIndex(({name}) => name === weight);
	const found = [];
	for (const row of lines.filter(([frame]) => frames.includes(frame)))
		for (let i = 2; i < row.length; i += 1 + weights.length)
			found.push({file: files[row[1]], line: row[i], cost: row[i + column]});
	return found.filter(({cost}) => cost).sort((a, b) => b.cost - a.cost);
}
