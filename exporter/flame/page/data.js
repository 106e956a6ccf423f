// What flamegraph.c appends to the page.

/**
 * @typedef {object} Frame A function of one binary, wherever it was inlined.
 * @property {string} name
 * @property {string} binary
 * @property {string} kind "program", "library", "kernel", or "none" if it is not code
 * @property {string} [symbol] the linkage name, in a comparison
 * @property {number} [file] an index into the files
 * @property {number} [line]
 */

/**
 * @typedef {object} Thread
 * @property {number?} pid
 * @property {number?} tid
 * @property {string} name
 */

/**
 * The tree has an entry for each node in `parents`, in `nodes` and in each weight's `own`.
 * @typedef {object} Profile
 * @property {string?} event
 * @property {string[]} programs
 * @property {boolean} sampled whether the stacks are a fair sample of the true ones
 * @property {string[]} notes
 * @property {string[]} omissions
 * @property {Thread[]} threads
 * @property {Frame[]} frames
 * @property {string[]} files
 * @property {number[]} parents how many entries back the caller is, or 0 for a thread's root
 * @property {number[]} nodes a root's thread; else twice the frame, plus 1 if it is inlined
 * @property {{name: string, own: number[]}[]} weights
 * @property {number[][]} lines a frame and a file, and then line numbers, each with its weights
 * @property {Profile} [old] the profile to compare with
 */

/** @returns {Profile[]} the profile, followed by the old one in a comparison */
export function readProfiles() {
	/** @type {Profile} */
	const profile = JSON.parse(document.getElementById("profile")?.textContent ?? "");
	return profile.old ? [profile, profile.old] : [profile];
}
