/** A least-recently-used cache whose entries expire a fixed time after they were set. */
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
    // A Map keeps a key's place unless it is deleted first.
    this.#entries.delete(key);
    if (this.now() - entry.at >= this.ttl) return undefined;
    this.#entries.set(key, entry);
    return entry.value;
  }

  set(key, value) {
    this.#entries.set(key, { value, at: this.now() });
    if (this.#entries.size > this.maxEntries) {
      this.#entries.delete(this.#entries.keys().next().value);
    }
  }

  /** Deletes the key, unless a newer value has taken this one's place. */
  discard(key, value) {
    if (this.#entries.get(key)?.value === value) this.#entries.delete(key);
  }

  deleteWhere(matches) {
    for (const [key, { value }] of this.#entries) {
      if (matches(value, key)) this.#entries.delete(key);
    }
  }
}
