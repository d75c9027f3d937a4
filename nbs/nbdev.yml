project:
  output-dir: _docs

website:
  title: "scoring_gan"
  site-url: "/"
  description: ""
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
