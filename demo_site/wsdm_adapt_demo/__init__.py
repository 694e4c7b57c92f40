"""WISE, the site of a fictional research group, as a demonstration of wsdm-adapt."""
