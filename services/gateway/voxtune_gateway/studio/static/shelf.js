// Keeps files and results in the browser, so that a reload loses none of them. Keys are lists, and sort as such.

const NAME = "shelf";

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

const opening = indexedDB.open("voxtune");
opening.onupgradeneeded = () => opening.result.createObjectStore(NAME);
const database = resultOf(opening);

/** @param {(store: IDBObjectStore) => void} change */
async function write(change) {
  const transaction = (await database).transaction(NAME, "readwrite");
  change(transaction.objectStore(NAME));
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
}

/** @param {IDBValidKey[]} key */
function within(key) {
  return IDBKeyRange.bound(key, [...key, []]);
}

/** @param {IDBValidKey[]} key @param {unknown} value */
export function keep(key, value) {
  return write((store) => store.put(value, key));
}

/** All whose keys begin so. @param {IDBValidKey[]} key @returns {Promise<any[]>} */
export async function kept(key) {
  return resultOf((await database).transaction(NAME).objectStore(NAME).getAll(within(key)));
}

/** @param {IDBValidKey[]} key */
export function forget(key) {
  return write((store) => store.delete(within(key)));
}
