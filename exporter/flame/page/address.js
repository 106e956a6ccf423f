// The view, and its form in the page's address.

/**
 * @typedef {object} View
 * @property {string} scope
 * @property {string} weight
 * @property {boolean} inverted
 * @property {boolean} old whether the old profile of a comparison gives the widths
 * @property {string[]} zoom the ids of the functions on the way to the box that fills the width
 * @property {string} search
 * @property {number} match the one that was stepped to, from 1
 * @property {string} select the id of the function whose details are shown
 * @property {string} sort
 * @property {boolean} reversed
 * @property {boolean} graphOnly
 */

/** @returns {View} */
export function readAddress() {
	const fields = new URLSearchParams(location.hash.slice(1));
	return {
		scope: fields.get("scope") ?? "",
		weight: fields.get("weight") ?? "",
		inverted: fields.has("inverted"),
		old: fields.has("old"),
		zoom: fields.getAll("zoom"),
		search: fields.get("search") ?? "",
		match: Number.parseInt(fields.get("match") ?? "", 10) || 0,
		select: fields.get("select") ?? "",
		sort: fields.get("sort") ?? "",
		reversed: fields.has("reversed"),
		graphOnly: fields.has("graphOnly"),
	};
}

/**
 * @param {View} view
 * @param {boolean} replaces whether Back skips the view before it
 */
export function writeAddress(view, replaces) {
	const fields = new URLSearchParams();
	for (const [key, value] of Object.entries(view))
		for (const item of Array.isArray(value) ? value : [value].filter(Boolean))
			fields.append(key, String(item));
	if (String(fields) !== location.hash.slice(1))
		history[replaces ? "replaceState" : "pushState"](null, "", `${location.href.split("#")[0]}#${fields}`);
}
