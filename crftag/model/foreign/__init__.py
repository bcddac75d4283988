"""The model files of CRFsuite, CRF++ and Wapiti."""
