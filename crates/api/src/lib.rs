//! The Exposure and ExposureClass types of the Portico operator.
