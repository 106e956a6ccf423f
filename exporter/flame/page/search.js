// Finds names by text or by /pattern/. A pattern can take for ever, so a worker tries it.

const PATTERN_SECONDS = 3;

/** @typedef {{hits: boolean[], problem?: string}} Found */

/** The worker's whole program, so it can use nothing else of this file. */
function tryPattern() {
	/** @param {MessageEvent<{names: string[], source: string, flags: string}>} event */
	self.onmessage = ({data: {names, source, flags}}) => {
		self.postMessage(null);
		try {
			const pattern = new RegExp(source, flags);
			self.postMessage({hits: names.map(name => name.search(pattern) >= 0)});
		} catch {
			self.postMessage({hits: [], problem: "Not a valid pattern"});
		}
	};
}

export class Searcher {
	#program = URL.createObjectURL(new Blob([`(${tryPattern})()`], {type: "text/javascript"}));
	/** @type {Worker | undefined} */
	#worker;
	#timer = 0;

	/** @param {string[]} names */
	constructor(names) {
		this.names = names;
	}

	#stop() {
		this.#worker?.terminate();
		this.#worker = undefined;
		clearTimeout(this.#timer);
	}

	/**
	 * @param {string} query
	 * @param {(found: Found) => void} later gets a pattern's result, unless another search begins first
	 * @returns {Found?} the result, unless the query is a pattern
	 */
	find(query, later) {
		this.#stop();
		const [, source, flags] = /^\/(.+)\/([a-z]*)$/.exec(query) ?? [];
		if (!source) {
			const text = query.toLowerCase();
			return {hits: text ? this.names.map(name => name.toLowerCase().includes(text)) : []};
		}
		const worker = new Worker(this.#program);
		/** @param {Found} found */
		const finish = found => {
			if (worker !== this.#worker) return;
			this.#stop();
			later(found);
		};
		const giveUp = () => finish({hits: [], problem: "This pattern takes too long"});
		// The time counts from the worker's first message, since a busy machine is slow to start one.
		worker.onmessage = ({data}) => {
			if (data) finish(data);
			else this.#timer = setTimeout(giveUp, 1000 * PATTERN_SECONDS);
		};
		worker.onerror = () => finish({hits: [], problem: "This browser does not allow patterns here"});
		worker.postMessage({names: this.names, source, flags});
		this.#worker = worker;
		return null;
	}
}
