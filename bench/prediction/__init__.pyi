from .inference import predict_items as predict_items
from .model import Model as Model
from .notes import read_plan_notes as read_plan_notes
from .selection import ModelSelector as ModelSelector
