# Python draws each figure, and R's device shows it as a picture.

plot.bgmsrs_object <- function(x, which = NULL, ...) {
  plots <- ask(handle_of(x), "plot")[["value"]]
  plot(from_python(ask(plots, which, list(...))))
}

plot.bgmsrs_figure <- function(x, ...) {
  file <- tempfile(fileext = ".png")
  on.exit(unlink(file))
  x$save(file)
  grid::grid.newpage()
  grid::grid.raster(png::readPNG(file, native = TRUE))
  invisible(x)
}

print.bgmsrs_figure <- function(x, ...) {
  plot(x)
}
