# Everything that keyfold needs, without root:
#
#   micromamba create -f environment.yml && micromamba activate keyfold && ./run test
name: keyfold
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc>=16
  - gxx>=16
  - cmake>=4.4
  - ninja
  - pkg-config
  - openmpi=5
  # These two must be built for the same AWS libraries. Without the pins, solving takes very long.
  - hdf5=2.1.*=mpi_openmpi_*
  - libparquet=24
  - fast_float
  - isa-l
  - jansson
  - libdeflate
  - libutf8proc
  - pcre2
  - simdjson
  - xxhash
  - zstd
  # Only the Python package needs these.
  - python
  - cloudpickle
  - numpy
  # Only the tests need these.
  - check
  - h5py
  - mpi4py
  - pandas
  - pyarrow-core=24
  - pytables
  - pytest
  - pip
  - scikit-build-core
