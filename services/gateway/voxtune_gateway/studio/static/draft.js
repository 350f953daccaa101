// A dataset's unsaved edits. They are in the browser's storage from the first keystroke, and all tabs share them.

/**
 * A clip as it is shown. Its sound is the stretch from `start` of `parts`, which are clips of the saved dataset.
 * @typedef {object} View
 * @property {string} id
 * @property {string} text
 * @property {boolean} dropped
 * @property {string} source
 * @property {string} speaker
 * @property {number} start
 * @property {number} seconds
 * @property {{id: string, start: number, seconds: number}[]} parts
 * @property {{kind: string, label?: string, reason?: string, heard?: string}[]} flags
 * @property {string[]} followers The clips that were split off it, in order.
 * @property {[number, number][]} [gaps] What lay between clips that were merged into it, and is now silence.
 * @property {boolean} [isMerged] Into another, which shows its sound.
 */
/**
 * One step of undoing: the API's edits, and the clips as they are afterwards.
 * @typedef {{edits: Record<string, any>[], views: View[], second?: string}} Change
 */

export class Draft {
  /** @param {string} datasetId */
  constructor(datasetId) {
    this.key = `edits ${datasetId}`;
  }

  /** @returns {Change[]} */
  get changes() {
    return JSON.parse(localStorage.getItem(this.key) ?? "[]");
  }

  set changes(changes) {
    if (changes.length) localStorage.setItem(this.key, JSON.stringify(changes));
    else localStorage.removeItem(this.key);
  }

  /** The dataset that its edits were last saved as. */
  get savedAs() {
    return localStorage.getItem(`${this.key} saved as`) ?? "";
  }

  set savedAs(id) {
    localStorage.setItem(`${this.key} saved as`, id);
  }

  /** The clips that have been changed, by id. */
  get views() {
    return new Map(this.changes.flatMap(({ views }) => views).map((view) => [view.id, view]));
  }

  /** Typing in one clip is one change. @param {Change} change */
  add(change) {
    const { changes } = this;
    const [last] = changes.slice(-1);
    const isText = (/** @type {Change} */ { edits }) => "text" in edits[0];
    if (last && isText(last) && isText(change) && last.views[0].id === change.views[0].id) changes.pop();
    this.changes = [...changes, change];
  }

  undo() {
    const { changes } = this;
    const undone = changes.pop();
    this.changes = changes;
    return undone;
  }

  /** The edits as the API takes them, where the second part of a split is known by its number. */
  get edits() {
    const { changes } = this;
    const seconds = changes.flatMap(({ second }) => second ?? []);
    const named = (/** @type {string} */ id) => (seconds.includes(id) ? `after-${seconds.indexOf(id)}` : id);
    return changes.flatMap(({ edits }) =>
      edits.map((edit) => ({
        ...edit,
        clipId: named(edit.clipId),
        merge: edit.merge && { clipId: named(edit.merge.clipId) },
      })),
    );
  }

  /** Removes the change that holds this edit, counted from 1, and the later ones that stand on it. @param {number} number */
  leaveOut(number) {
    const touched = new Set();
    this.changes = this.changes.filter(({ edits, views }) => {
      const isRefused = number > 0 && (number -= edits.length) <= 0;
      if (!isRefused && !views.some(({ id }) => touched.has(id))) return true;
      for (const { id } of views) touched.add(id);
      return false;
    });
  }
}
