warpmark_library(families
  SOURCES add.cpp case.cpp ceiling.cpp custom.cpp fold.cpp gemm.cpp layer.cpp layer_check.cpp
          operation.cpp search.cpp tasks.cpp training.cpp workspace.cpp
  PUBLIC core measure worker fmt::fmt
  PRIVATE oracle training validate)
