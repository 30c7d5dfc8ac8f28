// Edits of the case, which is the fields of the URL after "#". See address.py.

export const given = (fields, name) => fields.getAll(`given.${name}`);

export const stated = (fields, name) =>
  [
    ...given(fields, name),
    ...fields.getAll(`likelihood.${name}`).map((weights) => `likelihood ${weights}`),
  ].join(" or ");

export const retract = (name) => (fields) => {
  fields.delete(`given.${name}`);
  fields.delete(`likelihood.${name}`);
};

export const retractAll = (fields) => {
  for (const field of [...fields.keys()]) if (field.includes(".")) fields.delete(field);
};

export const observe =
  (name, ...values) =>
  (fields) => {
    retract(name)(fields);
    for (const value of values) fields.append(`given.${name}`, value);
  };

/** Observes the state, or retracts it. With `alongside`, the states given so far stay possible. */
export const toggleState = (name, state, alongside) => (fields) => {
  const before = given(fields, name);
  const kept = alongside ? before.filter((each) => each !== state) : [];
  const goes = before.includes(state) && (alongside || before.length === 1);
  observe(name, ...kept, ...(goes ? [] : [state]))(fields);
};

export const weigh = (name, weights) => (fields) => {
  retract(name)(fields);
  fields.append(`likelihood.${name}`, weights.join());
};

export const addTargets =
  (...patterns) =>
  (fields) => {
    for (const each of patterns) if (!fields.has("target", each)) fields.append("target", each);
  };

export const removeTarget = (pattern) => (fields) => fields.delete("target", pattern);

/** `groups` pairs patterns with their names. One that loses a name gives way to its others. */
export const toggleTarget = (name, groups) => (fields) => {
  const holding = [[name, [name]], ...groups].filter(
    ([pattern, names]) => fields.has("target", pattern) && names.includes(name),
  );
  if (!holding.length) addTargets(name)(fields);
  for (const [pattern, names] of holding) {
    removeTarget(pattern)(fields);
    addTargets(...names.filter((each) => each !== name))(fields);
  }
};

export const changeRow = (name, given, row) => (fields) =>
  fields.append("row", JSON.stringify([name, given, row]));

/** Takes back one of the changes of rows. That at -1 is the last. */
export const undoRow = (place) => (fields) => {
  const kept = fields.getAll("row").toSpliced(place, 1);
  fields.delete("row");
  for (const row of kept) fields.append("row", row);
};
