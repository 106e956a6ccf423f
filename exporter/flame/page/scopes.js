// The programs, processes and threads to which the page can be narrowed.
/** @import {Profile, Thread} from "./data.js" */

/**
 * @typedef {object} Scope
 * @property {string} id in the page's address
 * @property {string} label
 * @property {string} group
 * @property {Set<Thread>} threads
 */

/** @param {Profile} profile @returns {Uint32Array} the thread of each node */
export function threadsOfNodes({parents, nodes}) {
	const threads = new Uint32Array(nodes.length);
	for (let i = 0; i < nodes.length; i++) threads[i] = parents[i] ? threads[i - parents[i]] : nodes[i];
	return threads;
}

/** @param {Profile} profile @returns {Float64Array} by thread, in the first weight */
function threadTotals(profile) {
	const totals = new Float64Array(profile.threads.length);
	threadsOfNodes(profile).forEach((thread, i) => {
		totals[thread] += profile.weights[0].own[i];
	});
	return totals;
}

/**
 * A thread's program is the one in most of its stacks, or failing that, its process's.
 * @param {Profile} profile
 * @returns {string[]} by thread
 */
export function programsOf(profile) {
	const {threads, frames, parents, nodes} = profile;
	/** @type {Map<string, number>[]} */
	const votes = threads.map(() => new Map());
	const threadOf = threadsOfNodes(profile);
	nodes.forEach((node, i) => {
		const frame = frames[node >> 1];
		const tally = votes[threadOf[i]];
		if (parents[i] && frame.kind === "program") tally.set(frame.binary, (tally.get(frame.binary) ?? 0) + 1);
	});
	const seen = votes.map(tally => [...tally].sort((a, b) => b[1] - a[1])[0]?.[0]);
	const byPid = new Map(threads.flatMap(({pid}, i) => (seen[i] ? [[pid, seen[i]]] : [])));
	for (const {pid, name} of threads) if (!byPid.has(pid)) byPid.set(pid, name || "[unknown]");
	return threads.map(({pid}, i) => seen[i] ?? byPid.get(pid));
}

/**
 * Ids differ between runs, so a comparison goes by names.
 * @param {Thread} thread
 * @param {string} program
 * @param {boolean} compares
 * @returns {string[][]} the group, id and label of each scope that holds the thread
 */
function scopesAround({pid, tid, name}, program, compares) {
	const ofProgram = ["Programs", `program ${program}`, program];
	if (compares) return [ofProgram, ["Threads", `thread ${name}`, name || "[unnamed]"]];
	return [
		ofProgram,
		["Processes", `process ${pid} ${program}`, `${program}, pid ${pid ?? "unknown"}`],
		["Threads", `thread ${tid} ${name}`, `${name || program}, tid ${tid ?? "unknown"}`],
	];
}

/**
 * @param {Profile[]} profiles
 * @param {string[][]} programs by profile and thread
 * @returns {Scope[]} all threads, and then the parts that every profile has, the busiest first
 */
export function listScopes(profiles, programs) {
	/** @type {Map<string, Scope & {sides: Set<number>, total: number}>} */
	const byId = new Map();
	profiles.forEach((profile, side) => {
		const totals = threadTotals(profile);
		profile.threads.forEach((thread, i) => {
			for (const [group, id, label] of scopesAround(thread, programs[side][i], profiles.length > 1)) {
				const scope = byId.get(id) ?? {id, label, group, threads: new Set(), sides: new Set(), total: 0};
				byId.set(id, scope);
				scope.threads.add(thread);
				scope.sides.add(side);
				scope.total += totals[i];
			}
		});
	});
	const threads = new Set(profiles.flatMap(profile => profile.threads));
	const narrower = [...byId.values()].filter(
		scope => scope.sides.size === profiles.length && scope.threads.size < threads.size,
	);
	narrower.sort((a, b) => b.total - a.total);
	return [{id: "", label: "All threads", group: "", threads}, ...narrower];
}
