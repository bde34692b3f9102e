# It has the quickstart's name, so that it is a change to the quickstart's stack.
name: mlsched-quickstart
description: The quickstart, with Good Friday off
runtime: nodejs
main: index.ts
