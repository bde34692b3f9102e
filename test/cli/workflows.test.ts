import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { projectFile } from "../support/docs.js";

test.for([
  ["a member's branch", "member", "team/models", true],
  ["a fork", "member", "other/models", false],
  ["Dependabot", "dependabot[bot]", "team/models", false],
] as const)("the review workflow runs only with secrets: a pull request from %s", ([, actor, full_name, runs]) => {
  const { jobs } = parse(projectFile("examples/github-actions/review.yml"));
  const github = { actor, repository: "team/models", event: { pull_request: { head: { repo: { full_name } } } } };
  // The condition uses only operators that mean the same in JavaScript.
  expect(runInNewContext(jobs.review.if, { github })).toBe(runs);
});
