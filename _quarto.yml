project:
  type: website

filters: [source-links.lua]

format:
  html:
    toc: true
    html-math-method: mathml
    keep-md: true
    css: styles.css
    code-overflow: wrap
    grid: {body-width: 1000px}
  commonmark: default

website:
  page-navigation: true
  sidebar:
    collapse-level: 1
    contents:
      - text: Start here
        href: index.ipynb
      - guide.ipynb
      - workflows.ipynb
      - scale.ipynb
      - migrating.ipynb
      - section: Case studies
        contents: 5_studies/*.ipynb
      - 99_api.ipynb
      - benchmarks.ipynb
      - paper.ipynb
      - section: The book
        contents: 1_game/*.ipynb
      - section: Inside the solver
        contents: 2_solver/*.ipynb
      - section: Inside the estimator
        contents: 3_estimator/*.ipynb
      - section: Inside the tools
        contents: 4_people/*.ipynb
      - contributing.ipynb

metadata-files: [nbdev.yml]
