// Edits of the findings and targets, which are the fields of the URL after "#". See address.py.

export const given = (fields, name) => fields.getAll(`given.${name}`);

export const stated = (fields, name) =>
  [...given(fields, name), ...fields.getAll(`likelihood.${name}`)].join(" or ");

export const retract = (name) => (fields) => {
  fields.delete(`given.${name}`);
  fields.delete(`likelihood.${name}`);
};

export const retractAll = (fields) => {
  for (const field of [...fields.keys()]) if (field !== "target") fields.delete(field);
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

export const toggleTarget = (name) => (fields) => {
  if (fields.has("target", name)) fields.delete("target", name);
  else fields.append("target", name);
};
