/** A least-recently-used cache whose entries expire. */
export class Cache {
  #entries = new Map();

  constructor({ ttlSeconds, maxEntries, now }) {
    this.ttl = ttlSeconds * 1000;
    this.maxEntries = maxEntries;
    this.now = now;
  }

  get(key) {
    const entry = this.#entries.get(key);
    if (!entry) return undefined;
    if (this.now() - entry.at >= this.ttl) {
      this.#entries.delete(key);
      return undefined;
    }
    // Mark it as recently used.
    this.#entries.set(key, { ...entry, at: this.now() });
    return entry.value;
  }

  set(key, value) {
    this.#entries.set(key, { value, at: this.now() });
    if (this.#entries.size > this.maxEntries) {
      // A Map keeps its order, so the first key is the least recently used.
      this.#entries.delete(this.#entries.keys().next().value);
    }
  }

  delete(key) {
    this.#entries.delete(key);
  }
}
