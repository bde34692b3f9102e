import { Module } from "../frontends/terraform/module.js";
import { testRecipes } from "./recipes.js";

testRecipes("main.tf", async (env) => {
  const module = await Module.create(env);
  return { env: module.env, write: (file, text) => module.write(text, file), apply: () => module.apply() };
});
