// Figures and names as text. Nothing in the page is ever parsed as markup.

const EXACT = new Intl.NumberFormat("en-US");
const BRIEF = new Intl.NumberFormat("en-US", {notation: "compact", maximumSignificantDigits: 3});

/** @param {number} count */
export const exact = count => EXACT.format(count);

/** @param {number} count */
export const brief = count => (count < 1000 ? String(count) : BRIEF.format(count));

/** @param {number} count @param {string} one @param {string} many */
export const counted = (count, one, many) => `${exact(count)} ${count === 1 ? one : many}`;

/** @param {number} change @param {(count: number) => string} format */
export const signed = (change, format) => ["−", "", "+"][Math.sign(change) + 1] + format(Math.abs(change));

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
	const share = part && (100 * part) / whole;
	return share && share < 0.005 ? "<0.01%" : `${share.toFixed(2)}%`;
}

/** @param {number} old @param {number} now */
export function comparison(old, now) {
	if (old === now) return `${exact(now)}, unchanged`;
	const share = old && now ? signed(now - old, change => percent(change, old)) : old ? "gone" : "new";
	return `${exact(old)} → ${exact(now)}, ${signed(now - old, exact)} (${share})`;
}

/**
 * Drops outer scopes, since the end of a C++ or Rust name says most.
 * @param {string} name
 * @param {number} letters
 */
export function shorten(name, letters) {
	let start = 0;
	let depth = 0; // scopes within template arguments and parameters are not the name's own
	for (let i = 0; i < name.length && name.length - start > letters; i++) {
		depth += Number("<(".includes(name[i])) - Number(">)".includes(name[i]));
		if (depth <= 0 && name.startsWith("::", i)) start = i + 2;
	}
	return name.slice(start);
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function element(id, type) {
	const found = document.getElementById(id);
	if (!(found instanceof type)) throw new TypeError(`the page lacks #${id}`);
	return found;
}

/** @param {string} id @param {string} text */
export function setText(id, text) {
	const target = element(id, HTMLElement);
	if (target.textContent !== text) target.textContent = text;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {string} [text]
 * @param {string} [className]
 */
export function append(parent, tag, text = "", className = "") {
	const child = parent.appendChild(document.createElement(tag));
	if (text) child.textContent = text;
	if (className) child.className = className;
	return child;
}
