project:
  type: website

format:
  html:
    toc: true
    html-math-method: mathml
    keep-md: true
    css: styles.css
    grid: {body-width: 1000px}
  commonmark: default

website:
  sidebar:
    contents:
      - index.ipynb
      - benchmarks.ipynb
      - development.ipynb
      - section: Game
        contents: 1_game/*.ipynb
      - section: Solver
        contents: 2_solver/*.ipynb
      - section: Estimator
        contents: 3_estimator/*.ipynb
      - section: People
        contents: 4_people/*.ipynb
      - 99_api.ipynb

metadata-files: [nbdev.yml]
