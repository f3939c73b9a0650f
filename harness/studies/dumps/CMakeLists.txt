warpmark_library(dumps
  SOURCES diagnosis.cpp gemm.cpp layer.cpp layer_axes.cpp layer_error.cpp layer_shape.cpp layer_view.cpp
          roles.cpp rounding.cpp row.cpp search.cpp units.cpp
  PUBLIC core tensors validate
  PRIVATE oracle os fmt::fmt)
