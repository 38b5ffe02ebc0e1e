mlgen: 1
doc: >-
  Morpho's SoftNeuro (morapi_softneuro.h), from its reference pages, which name no version. The
  header and the library were not available, so nothing here has been checked against them.
headers: [morapi_softneuro.h]
types:
  typedef struct morapi_Device:
    opaque: true
    doc: A device that runs networks. The library shows its functions, but no members and no size.
